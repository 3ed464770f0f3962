sonofold_proto(model SOURCES sonofold/model/v1/bundle.proto sonofold/model/v1/recipe.proto)
sonofold_proto(api GRPC SOURCES sonofold/v1/sonofold.proto)
sonofold_proto(internal GRPC SOURCES sonofold/internal/v1/internal.proto DEPS api_proto)
sonofold_proto(health GRPC SOURCES grpc/health/v1/health.proto)
