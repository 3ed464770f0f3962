sonofold_library(preprocessor SOURCES preprocess/preprocessor.cc
  DEPS finish labels serving)
sonofold_library(fold SOURCES fold/fold.cc DEPS bundle internal_proto lesion serving)
sonofold_library(aggregator SOURCES aggregator/aggregator.cc aggregator/extras.cc
  DEPS finish report results)
sonofold_library(classifier SOURCES classifier/classifier.cc DEPS finish nn_engines)
sonofold_library(gateway
  SOURCES gateway/analysis.cc gateway/backends.cc gateway/clip.cc gateway/clip_findings.cc
          gateway/exam.cc gateway/exam_file.cc gateway/extras.cc gateway/fan_out.cc
          gateway/findings.cc gateway/frames.cc
          gateway/gateway.cc gateway/live.cc gateway/request.cc gateway/services.cc
          gateway/shadow.cc
  DEPS api_grpc exam finish scan serving)
sonofold_library(web PLAIN
  SOURCES web/archive.cc web/http_api.cc web/openapi.cc web/pacs_api.cc web/requests.cc
          web/sign_in.cc web/site.cc
  DEPS api_client utf8_range::utf8_validity)
sonofold_library(embedded
  SOURCES embedded/embedded_server.cc
  DEPS aggregator classifier fold gateway nn_engines preprocessor web)

sonofold_program(sonofold-gateway SOURCES gateway/main.cc DEPS gateway)
sonofold_program(sonofold-web PLAIN SOURCES web/main.cc DEPS web)
sonofold_program(sonofold-preprocess SOURCES preprocess/main.cc DEPS internal_grpc preprocessor serving)
sonofold_program(sonofold-fold SOURCES fold/main.cc DEPS fold internal_grpc nn_engines)
sonofold_program(sonofold-aggregator SOURCES aggregator/main.cc DEPS aggregator internal_grpc serving)
sonofold_program(sonofold-classifier
  SOURCES classifier/main.cc
  DEPS classifier internal_grpc nn_engines serving)

sonofold_library(pacs PLAIN
  SOURCES pacs/bridge_metrics.cc pacs/courier.cc pacs/filer.cc pacs/listener.cc pacs/receiver.cc
          pacs/sender.cc pacs/spool.cc pacs/tls.cc
  DEPS api_client dicom DCMTK::dcmtls OpenSSL::SSL)
sonofold_program(sonofold-pacs PLAIN SOURCES pacs/main.cc DEPS pacs)
