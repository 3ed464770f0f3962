sonofold_proto(model_proto SOURCES sonofold/model/v1/bundle.proto sonofold/model/v1/recipe.proto)
