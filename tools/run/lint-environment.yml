# The linters. They are apart from environment.yml so that the demo need not download them.
name: sonofold-lint
channels:
  - conda-forge
dependencies:
  - clang=22.1.0
  - clang-tools=22.1.0
  - buf=1.66
  - mypy=2.3
  - numpy=2
  - ruff=0.16
  - shellcheck=0.11
