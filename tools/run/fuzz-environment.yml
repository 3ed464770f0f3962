# The compiler for `./run fuzz`, since libFuzzer comes with Clang.
name: sonofold-fuzz
channels:
  - conda-forge
dependencies:
  - clangxx=22.1.0
  - compiler-rt=22.1.0
  - llvm-openmp=22
