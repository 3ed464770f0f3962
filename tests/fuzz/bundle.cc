// What a bundle's checksums do not guard against: a graph in JSON, a 0 byte, and its weights.

#include <google/protobuf/util/json_util.h>

#include "common/bundle/graph_proto.h"
#include "common/nn/graph/passes.h"
#include "common/nn/graph/safetensors.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  namespace nn = sonofold::nn;
  const std::string_view input(data, size);
  const size_t split = input.find('\0');
  if (split == std::string_view::npos) return -1;
  absl::StatusOr<nn::Weights> weights = nn::DecodeSafetensors(input.substr(split + 1));
  sonofold::model::v1::Graph message;
  if (!google::protobuf::util::JsonStringToMessage(input.substr(0, split), &message).ok()) return 0;
  absl::StatusOr<nn::Graph> graph = sonofold::GraphFromProto(message);
  if (!graph.ok() || !weights.ok() || !nn::CheckWeights(*graph, *weights).ok()) return 0;
  nn::FoldBatchNorms(*graph, *weights);
  nn::Quantize(*graph, *weights);
  return 0;
}
