#pragma once

#include <cstddef>
#include <vector>

#include "common/nn/graph/graph.h"

namespace sonofold::nn {

// Places a graph's values in one buffer, reusing the room of those that nothing reads any more, so
// that a whole network's activations stay in a core's own cache.
struct MemoryPlan {
  std::vector<size_t> offsets;  // Of each value.
  size_t size = 0;
};

// `sizes` are each value's bytes.
MemoryPlan PlanMemory(const Graph& graph, const std::vector<size_t>& sizes);

}  // namespace sonofold::nn
