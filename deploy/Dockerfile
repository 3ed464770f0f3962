# From the repository's root:
#   docker build -f deploy/Dockerfile -t sonofold:0.4.0 .
#   docker build -f deploy/Dockerfile -t sonofold:0.4.0-cuda --build-arg DEVICE=cuda .

FROM debian:12-slim AS build
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl
WORKDIR /source
COPY . .
ARG DEVICE=cpu
# conda-forge's CUDA builds of LibTorch stop at 2.10.
RUN if [ "$DEVICE" = cuda ]; then \
      sed -i 's/libtorch=.*/libtorch=2.10.*=cuda130_mkl*\n  - cuda-libraries-dev=13.0\n  - cuda-nvcc-impl=13.0/' environment.yml; \
      export CONDA_OVERRIDE_CUDA=13.0; \
    fi; \
    ./run install /opt/sonofold

# Of the base, the programs use only the C library.
FROM debian:12-slim
COPY --from=build /opt/sonofold /opt/sonofold
ENV PATH=/opt/sonofold/bin:$PATH
USER 65532:65532
CMD ["sonofold", "--help"]
