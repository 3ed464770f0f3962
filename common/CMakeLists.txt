sonofold_library(base
  SOURCES base/files.cc base/parallel.cc base/progress.cc
  DEPS absl::statusor absl::str_format absl::strings absl::synchronization absl::time)
sonofold_library(sha256 SOURCES base/sha256.cc DEPS absl::strings OpenSSL::Crypto)
sonofold_library(command_line SOURCES base/command_line.cc DEPS base CLI11::CLI11)
target_compile_definitions(command_line PRIVATE SONOFOLD_VERSION="${PROJECT_VERSION}")
target_compile_options(command_line PRIVATE -O0)  # Runs once, and compiles three times faster.

sonofold_library(nn_graph
  SOURCES nn/graph/graph.cc nn/graph/mobilenet.cc nn/graph/safetensors.cc nn/graph/weights.cc
  DEPS base nlohmann_json::nlohmann_json)
sonofold_library(sonofold_torch SHARED
  SOURCES nn/torch/fit.cc nn/torch/model.cc nn/torch/torch_network.cc
  DEPS nn_graph)
target_link_libraries(sonofold_torch PRIVATE torch)

sonofold_library(bundle
  SOURCES bundle/bundle.cc bundle/graph_proto.cc
  DEPS model_proto nn_graph sha256)
sonofold_library(imaging
  SOURCES imaging/codec.cc imaging/image_header.cc imaging/network_input.cc
  DEPS base opencv_core opencv_imgcodecs opencv_imgproc PkgConfig::codecs ${TIFFXX_LIBRARY})
sonofold_library(lesion
  SOURCES lesion/crop.cc lesion/inference.cc lesion/region.cc lesion/vote.cc
  DEPS imaging)
