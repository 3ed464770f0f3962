// What a bundle's checksums do not guard against: a graph in JSON, a 0 byte, and its weights.

#include <google/protobuf/util/json_util.h>

#include <algorithm>

#include "common/bundle/graph_proto.h"
#include "common/nn/graph/safetensors.h"
#include "common/nn/int8/int8_network.h"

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
  const std::vector<nn::Shape> shapes = nn::InferShapes(*graph).value();
  const bool small =
      std::ranges::all_of(shapes, [](nn::Shape one) { return one.size() < 1 << 14; });
  if (!small || !nn::IsQuantizable(*graph)) return 0;
  nn::MakeInt8Network(*graph, *weights)->Run(std::vector<uint8_t>(graph->input.size()));
  return 0;
}
