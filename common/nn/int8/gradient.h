#pragma once

#include <cstdint>
#include <vector>

#include "common/nn/graph/passes.h"

namespace sonofold::nn {

// For each layer that has a ReLU, the bytes that it gave in one run, channels last.
using ReluOutputs = std::vector<std::vector<uint8_t>>;

// Network::Gradient at that run's input, for a graph and the numbers that Quantize made of it.
// Rounding counts as no change.
std::vector<float> Backpropagate(const Graph& graph, const std::vector<QuantizedConv>& numbers,
                                 const ReluOutputs& outputs);

}  // namespace sonofold::nn
