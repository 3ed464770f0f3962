#pragma once

#include <cstddef>
#include <vector>

#include "common/nn/graph/graph.h"
#include "common/nn/int8/plane.h"

namespace sonofold::nn {

// Places a graph's values in one buffer, reusing the room of those that nothing reads any more, so
// that a whole network's activations stay in a core's own cache.
struct MemoryPlan {
  std::vector<Plane> planes;  // Of each value.
  ptrdiff_t bytes = 0;
};

// A block has `lanes` channels. The input is one block, however many it has.
MemoryPlan PlanMemory(const Graph& graph, int lanes);

}  // namespace sonofold::nn
