#pragma once

#include <memory>

#include "common/nn/graph/network.h"

namespace sonofold::nn {

// The tuned CPU engine: int8, channels last throughout, each convolution fused with its batch norm,
// sum and ReLU, and its weights packed once.
std::unique_ptr<Network> MakeOneDnnNetwork(const Graph& graph, const Weights& weights);

}  // namespace sonofold::nn
