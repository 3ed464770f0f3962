version: v2
modules:
  - path: proto
lint:
  use:
    - STANDARD
    - COMMENTS
  except:
    - SERVICE_SUFFIX # The public service is sonofold.v1.Sonofold.
  ignore:
    - proto/grpc # Named by gRPC's standard.
