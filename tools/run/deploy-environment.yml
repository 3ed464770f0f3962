# What the tests of the chart and the Compose file need.
name: sonofold-deploy
channels:
  - conda-forge
dependencies:
  - kubernetes-helm=4
  - kubernetes-server=1.34
  - kubernetes-client=1.34
  - etcd=3
  - docker-compose=5
