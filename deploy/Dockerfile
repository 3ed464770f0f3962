# ./run image builds this, and ./run image cuda the other target.

# Debian 12 or later. Behind a proxy, BUILD_BASE can bring its authority, and a conda client.
ARG BASE=docker.io/library/debian:12-slim
ARG BUILD_BASE=$BASE

FROM $BUILD_BASE AS tools
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl
WORKDIR /source
COPY environment.yml .
COPY tools/run/setup.sh tools/run/
# Serving on a CPU does not need LibTorch, which would treble the image. For CUDA it comes as a wheel.
RUN sed -i /libtorch/d environment.yml && cp environment.yml /tmp \
 && bash -ec 'source tools/run/setup.sh; environment .env environment.yml'

FROM tools AS build-cpu
COPY . .
RUN cp /tmp/environment.yml . && SONOFOLD_TORCH=none ./run install /opt/sonofold

FROM tools AS build-cuda
COPY deploy/cuda-requirements.txt /tmp
RUN .env/bin/python -m pip install --no-cache-dir --no-compile --target /wheels --requirement /tmp/cuda-requirements.txt
COPY . .
# cuDNN and NVRTC load parts of themselves by name, so every library goes beside the others.
RUN cp /tmp/environment.yml . && SONOFOLD_TORCH=/wheels ./run install /opt/sonofold \
 && rm /wheels/torch/lib/libtorch_python.so \
 && cp --no-clobber /wheels/torch/lib/*.so* /wheels/nvidia/*/lib/*.so* /opt/sonofold/lib \
 && cp --recursive /wheels/torch-*.dist-info /wheels/nvidia*.dist-info /opt/sonofold/third-party

FROM $BASE AS base
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates \
 && apt-get clean && rm --recursive /var/lib/apt/lists/*
ENV PATH=/opt/sonofold/bin:/usr/local/bin:/usr/bin:/bin
USER 65532:65532
CMD ["sonofold", "--help"]

FROM base AS cuda
COPY --from=build-cuda /opt/sonofold /opt/sonofold
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM base AS cpu
COPY --from=build-cpu /opt/sonofold /opt/sonofold
