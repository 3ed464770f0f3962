#include "common/nn/graph/graph.h"

#include "common/base/status.h"

namespace sonofold::nn {
namespace {

constexpr int kMaxExtent = 4096;  // Of any side or channel count.

bool Plausible(const Shape& shape) {
  const auto fits = [](int extent) { return extent >= 1 && extent <= kMaxExtent; };
  return fits(shape.channels) && fits(shape.height) && fits(shape.width);
}

absl::StatusOr<Shape> OutputShape(const Layer& layer, const std::vector<Shape>& earlier) {
  const auto exists = [&](Value value) { return value >= 0 && value < std::ssize(earlier); };
  if (!exists(layer.input)) return Invalid("its input is not an earlier value");
  const Shape& input = earlier[layer.input];
  const auto* conv = std::get_if<Conv>(&layer.op);
  if (conv == nullptr) return Shape{input.channels, 2 * input.height, 2 * input.width};

  if (conv->kernel % 2 != 1 || conv->stride < 1) {
    return Invalid("it needs an odd kernel and a positive stride");
  }
  if (conv->depthwise && conv->channels != input.channels) {
    return Invalid("a depthwise convolution cannot change the number of channels");
  }
  const Shape output{conv->channels, (input.height - 1) / conv->stride + 1,
                     (input.width - 1) / conv->stride + 1};
  if (conv->residual && !(exists(*conv->residual) && earlier[*conv->residual] == output)) {
    return Invalid("its residual is not an earlier value of the output's shape");
  }
  return output;
}

}  // namespace

absl::StatusOr<std::vector<Shape>> InferShapes(const Graph& graph) {
  if (!Plausible(graph.input)) return Invalid("the input's shape is out of range");
  std::vector<Shape> shapes = {graph.input};
  for (const Layer& layer : graph.layers) {
    ASSIGN_OR_RETURN(const Shape shape, About("layer " + layer.name, OutputShape(layer, shapes)));
    if (!Plausible(shape)) return Invalid("layer ", layer.name, ": its shape is out of range");
    shapes.push_back(shape);
  }
  const Conv* last = graph.layers.empty() ? nullptr : std::get_if<Conv>(&graph.layers.back().op);
  if (last == nullptr || last->channels != 1 || last->relu || last->residual) {
    return Invalid("the last layer must be a plain convolution to one channel");
  }
  return shapes;
}

std::vector<int64_t> KernelShape(const Conv& conv, const Shape& input) {
  return {conv.channels, conv.depthwise ? 1 : input.channels, conv.kernel, conv.kernel};
}

}  // namespace sonofold::nn
