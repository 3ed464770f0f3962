# PyTorch, as a peer. Its build on PyPI brings gigabytes of CUDA.
name: sonofold-bench
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pip
  - pytorch=2.14.*=cpu_mkl*
