#include "common/nn/graph/weights.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/str_join.h"
#include "common/base/status.h"
#include "common/nn/graph/wide_loop.h"

namespace sonofold::nn {
namespace {

Tensor Filled(int channels, float value) { return {{channels}, std::vector(channels, value)}; }

double Draw(Start start, double fan_in, double fan_out, Random& random) {
  if (start == Start::kXavierNormal) {
    return std::normal_distribution(0.0, std::sqrt(2 / (fan_in + fan_out)))(random.engine());
  }
  const double bound = std::sqrt((start == Start::kHeUniform ? 6 : 3) / fan_in);
  return random.Uniform(-bound, bound);
}

// A search that could stop early would not vectorise.
SONOFOLD_WIDE_LOOP bool AllFinite(std::span<const float> values) {
  int faults = 0;
  for (const float value : values) faults |= std::isfinite(value) ? 0 : 1;
  return faults == 0;
}

absl::Status CheckTensor(const Weights& weights, const std::string& name,
                         const std::vector<int64_t>& shape) {
  const auto found = weights.find(name);
  if (found == weights.end() || found->second.shape != shape) {
    return Invalid("no tensor ", name, " of shape ", absl::StrJoin(shape, "x"));
  }
  if (!AllFinite(found->second.values)) {
    return Invalid("tensor ", name, " holds a value that is not finite");
  }
  return absl::OkStatus();
}

}  // namespace

void AddRandomWeights(const std::string& name, const Conv& conv, int input_channels, Random& random,
                      Weights& weights, Start start) {
  Tensor& kernel = weights[name + kKernel];
  kernel.shape = KernelShape(conv, {.channels = input_channels});
  const int64_t taps = kernel.shape[2] * kernel.shape[3];
  kernel.values.resize(kernel.shape[0] * kernel.shape[1] * taps);
  const double met = conv.transposed ? 1 : static_cast<double>(taps);  // By one output pixel.
  for (float& value : kernel.values) {
    value = static_cast<float>(
        Draw(start, met * static_cast<double>(kernel.shape[1]), met * conv.channels, random));
  }
  weights[name + kBias] = Filled(conv.channels, 0);
  if (!conv.batch_norm) return;
  weights[name + kGain] = Filled(conv.channels, 1);
  weights[name + kMean] = Filled(conv.channels, 0);
  weights[name + kVariance] = Filled(conv.channels, 1);
}

absl::StatusOr<Weights> RandomWeights(const Graph& graph, Random& random, Start start) {
  ASSIGN_OR_RETURN(const std::vector<Shape> shapes, InferShapes(graph));
  Weights weights;
  for (const Layer& layer : graph.layers) {
    if (const auto* conv = std::get_if<Conv>(&layer.op)) {
      AddRandomWeights(layer.name, *conv, shapes[layer.input].channels, random, weights, start);
    }
  }
  return weights;
}

absl::Status CheckWeights(const Graph& graph, const Weights& weights) {
  ASSIGN_OR_RETURN(const std::vector<Shape> shapes, InferShapes(graph));
  const bool needs_ranges = IsQuantizable(graph);
  std::set<std::string_view> names;
  for (const Layer& layer : graph.layers) {
    const auto* conv = std::get_if<Conv>(&layer.op);
    if (conv == nullptr) continue;
    if (!names.insert(layer.name).second) return Invalid("two layers are named ", layer.name);
    RETURN_IF_ERROR(
        CheckTensor(weights, layer.name + kKernel, KernelShape(*conv, shapes[layer.input])));
    std::vector<const char*> per_channel = {kBias};
    if (needs_ranges) per_channel.insert(per_channel.end(), {kLow, kHigh});
    if (conv->batch_norm) per_channel.insert(per_channel.end(), {kGain, kMean, kVariance});
    for (const char* suffix : per_channel) {
      RETURN_IF_ERROR(CheckTensor(weights, layer.name + suffix, {conv->channels}));
    }
  }
  return absl::OkStatus();
}

}  // namespace sonofold::nn
