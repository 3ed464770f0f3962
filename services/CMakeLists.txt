sonofold_library(preprocessor SOURCES preprocess/preprocessor.cc DEPS bundle internal_proto lesion)
sonofold_library(fold SOURCES fold/fold.cc DEPS bundle internal_proto lesion serving)
sonofold_library(aggregator SOURCES aggregator/aggregator.cc DEPS bundle internal_proto lesion)
sonofold_library(classifier SOURCES classifier/classifier.cc DEPS bundle internal_proto lesion)
sonofold_library(gateway
  SOURCES gateway/backends.cc gateway/findings.cc gateway/gateway.cc gateway/question.cc
  DEPS api_grpc bundle internal_proto lesion serving)
sonofold_library(embedded
  SOURCES embedded/embedded_server.cc
  DEPS aggregator classifier fold gateway nn_engines preprocessor)

sonofold_program(sonofold-gateway SOURCES gateway/main.cc DEPS gateway)
sonofold_program(sonofold-preprocess SOURCES preprocess/main.cc DEPS internal_grpc preprocessor serving)
sonofold_program(sonofold-fold SOURCES fold/main.cc DEPS fold internal_grpc nn_engines)
sonofold_program(sonofold-aggregator SOURCES aggregator/main.cc DEPS aggregator internal_grpc serving)
sonofold_program(sonofold-classifier
  SOURCES classifier/main.cc
  DEPS classifier internal_grpc nn_engines serving)
