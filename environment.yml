# The compiler and every library that Sonofold builds with. `./run` installs them in .env/.
name: sonofold
channels:
  - conda-forge
dependencies:
  - gxx=15
  - cmake=4
  - ninja=1
  - ccache=4
  - pkg-config=0.29
  - libtorch=2.10.*=cpu_mkl*
  - libopencv=4.13.*=headless*
  - libhwy=1.4
  - libgrpc=1.80
  - libprotobuf=6.33
  - libabseil=20260107
  - prometheus-cpp=1.3
  - cpp-httplib=0.43
  - c-ares=1
  - dcmtk=3.7
  - libxml2-devel=2
  - openjpeg=2.5
  - libjpeg-turbo=3
  - openssl=3
  - libexif=0.6
  - libtiff=4
  - nlohmann_json=3
  - cli11=2
  - gtest=1
  - grpcurl=1
  - curl=8
  - python=3.13
