#include "common/nn/int8/memory_plan.h"

#include <algorithm>
#include <map>

namespace sonofold::nn {

MemoryPlan PlanMemory(const Graph& graph, int lanes) {
  MemoryPlan plan;
  std::vector<Plane>& planes = plan.planes;
  const std::vector<Shape> shapes = InferShapes(graph).value();
  planes.reserve(shapes.size());
  for (const Shape& shape : shapes) planes.push_back({shape, lanes});
  planes.front().pixel_bytes = graph.input.channels;

  std::vector<size_t> last_use(planes.size(), 0);  // The last value that is computed from each.
  ptrdiff_t overshoot = 0;                         // How far past a row's end a tile may read.
  for (size_t value = 1; value < planes.size(); ++value) {
    const Layer& layer = graph.layers[value - 1];
    last_use[layer.input] = value;
    if (const auto* conv = std::get_if<Conv>(&layer.op)) {
      Plane& input = planes[layer.input];
      input.border = std::max(input.border, conv->kernel / 2);
      overshoot = std::max(overshoot, ptrdiff_t{kMaxTile} * conv->stride * input.pixel_bytes);
      if (conv->residual) last_use[*conv->residual] = value;
    }
  }

  std::map<ptrdiff_t, size_t> live;  // Values, by where they start.
  for (size_t value = 0; value < planes.size(); ++value) {
    std::erase_if(live, [&](const auto& entry) { return last_use[entry.second] < value; });
    Plane& plane = planes[value];
    for (const auto& [start, other] : live) {
      if (plane.start + plane.bytes() <= start) break;
      plane.start = start + planes[other].bytes();
    }
    live[plane.start] = value;
    plan.bytes = std::max(plan.bytes, plane.start + plane.bytes() + overshoot);
  }
  return plan;
}

}  // namespace sonofold::nn
