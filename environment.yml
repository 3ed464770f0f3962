# The compiler and every library that Sonofold builds with. `./run` installs them in .env/.
name: sonofold
channels:
  - conda-forge
dependencies:
  - gxx=16
  - cmake=4.4
  - ninja=1.13
  - pkg-config=0.29
  - libtorch=2.14.*=cpu_mkl*
  - libopencv=5.0
  - libhwy=1.4
  - libgrpc=1.83
  - libprotobuf=7.35
  - libabseil=20260526
  - prometheus-cpp=1.3
  - cpp-httplib=0.43
  - c-ares=1.34
  - dcmtk=3.7
  - libxml2-devel=2.15
  - openjpeg=2.5
  - libjpeg-turbo=3.2
  # gRPC and DCMTK are not built for OpenSSL 4 yet.
  - openssl=3.6
  - libexif=0.6
  - libtiff=4.7
  - libwebp-base=1.6
  - libarchive=3.8.*=lgpl*
  - zlib=1.3
  - isa-l=2.32
  - freetype=2.14
  - icu=78
  # OpenCV 5.0 is not built for libjxl 0.12 or FFmpeg 9 yet.
  - libjxl=0.11
  - ffmpeg=8.1
  # This gives 5.5.2: later builds do not solve with the rest.
  - tesseract=5.5
  - pango=1.58
  - cairo=1.18
  # Pango's pkg-config files name these two.
  - expat=2.8
  - glib=2.90
  - font-ttf-dejavu=2.37
  - font-ttf-noto=20201206
  - font-ttf-noto-cjk=2.004
  - nlohmann_json=3.12
  - jwt-cpp=0.7
  - cli11=2.7
  - gtest=1.18
  - grpcurl=1.9
  - curl=8
  # ONNX Runtime, which the tests use, has no wheel for Python 3.15 yet.
  - python=3.14
