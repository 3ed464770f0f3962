#include "common/nn/onednn/memory_plan.h"

#include <algorithm>
#include <map>

namespace sonofold::nn {

MemoryPlan PlanMemory(const Graph& graph, const std::vector<size_t>& sizes) {
  constexpr size_t kCacheLine = 64;
  // For each value, the last value that is computed from it.
  std::vector<size_t> last_use(sizes.size(), 0);
  for (size_t value = 1; value < sizes.size(); ++value) {
    const Layer& layer = graph.layers[value - 1];
    last_use[layer.input] = value;
    const auto* conv = std::get_if<Conv>(&layer.op);
    if (conv != nullptr && conv->residual) last_use[*conv->residual] = value;
  }

  MemoryPlan plan;
  std::map<size_t, size_t> live;  // Values, by offset.
  for (size_t value = 0; value < sizes.size(); ++value) {
    std::erase_if(live, [&](const auto& entry) { return last_use[entry.second] < value; });
    const auto room = [&](size_t of) { return (sizes[of] / kCacheLine + 1) * kCacheLine; };
    size_t offset = 0;
    for (const auto& [start, other] : live) {
      if (offset + room(value) <= start) break;
      offset = start + room(other);
    }
    live[offset] = value;
    plan.offsets.push_back(offset);
    plan.size = std::max(plan.size, offset + room(value));
  }
  return plan;
}

}  // namespace sonofold::nn
