#pragma once

#include <memory>

#include "common/nn/graph/network.h"
#include "common/nn/int8/convolution.h"

namespace sonofold::nn {

// The tuned CPU engine: int8 throughout, each convolution fused with its batch norm,
// sum and ReLU, and its weights packed once. The graph must be quantizable.
std::unique_ptr<Network> MakeInt8Network(const Graph& graph, Weights weights);

// The same with a Gradient, for which it keeps a second copy of its weights.
std::unique_ptr<Network> MakeDifferentiableInt8Network(const Graph& graph, Weights weights);

// The first on a chosen instruction set, in place of the fastest.
std::unique_ptr<Network> MakeInt8NetworkOn(InstructionSet instructions, Graph graph,
                                           Weights weights);

}  // namespace sonofold::nn
