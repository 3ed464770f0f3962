# PyTorch, as a peer. Its build on PyPI brings gigabytes of CUDA.
name: sonofold-bench
channels:
  - conda-forge
dependencies:
  # Triton needs NumPy 1, which stops at Python 3.12, for which PyTorch stops at 2.13.
  - python=3.12
  - pip
  - pytorch=2.13.*=cpu_mkl*
