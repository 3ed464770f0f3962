// From a trained network to the integers that the int8 engine runs. The graph must be quantizable,
// and the weights must have passed CheckWeights.

#pragma once

#include <cstdint>
#include <vector>

#include "common/nn/graph/graph.h"
#include "common/nn/graph/weights.h"

namespace sonofold::nn {

// Without VNNI, x86 adds two products of a byte and a weight in 16 bits, saturating.
// 2 * 255 * 63 fits, so every instruction set gives the same sums.
inline constexpr int kMaxQuantizedWeight = 63;

// Merges each batch norm into its convolution's kernel and bias. It leaves an estimate of each
// channel's mean output, with which Quantize cancels the bias that rounding the kernels adds.
void FoldBatchNorms(Graph& graph, Weights& weights);

// A value's channels share one step, so a narrow channel gets few levels. This widens such
// channels, and shrinks the kernels that read them to match. The network computes the same. After
// folding.
void EqualizeChannels(const Graph& graph, Weights& weights);

// Every value but the logits is unsigned bytes, and each convolution computes
//   scale * (start + sum(kernel * input)) + bias + residual_scale * residual,
// rounded and clamped to a byte. That clamp is the ReLU. The logits stay real numbers.
struct QuantizedConv {
  std::vector<int8_t> kernel;
  std::vector<int32_t> start;  // Of each output channel.
  std::vector<float> scale;
  std::vector<float> bias;
  uint8_t padding = 0;  // The input's byte for 0.
  float residual_scale = 0;
};

// One entry a layer, empty unless it is a convolution. `graph` has no batch norms left.
std::vector<QuantizedConv> Quantize(const Graph& graph, const Weights& weights);

}  // namespace sonofold::nn
