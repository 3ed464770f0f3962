#pragma once

#include <memory>
#include <string>

#include "common/nn/graph/network.h"

namespace sonofold::nn {

// The engine for a GPU: half precision, pinned buffers and CUDA graphs. Calls that arrive during a
// run go together in the next, and a lone call waits for nothing. On "cpu" it runs too, slowly.
// Throws unless it agrees with the fp32 reference at every batch size.
std::unique_ptr<Network> MakeHalfNetwork(const Graph& graph, Weights weights,
                                         const std::string& device);

}  // namespace sonofold::nn
