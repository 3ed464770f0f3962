#include "common/nn/graph/graph.h"

#include <algorithm>

#include "common/base/status.h"

namespace sonofold::nn {
namespace {

constexpr int kMaxExtent = 4096;  // Of any side or channel count.

bool Plausible(const Shape& shape) {
  const auto fits = [](int extent) { return extent >= 1 && extent <= kMaxExtent; };
  return fits(shape.channels) && fits(shape.height) && fits(shape.width);
}

using Shapes = std::vector<Shape>;
using ShapeOr = absl::StatusOr<Shape>;

bool Exists(Value value, const Shapes& earlier) {
  return value >= 0 && value < std::ssize(earlier);
}

// After a window has slid over `input`.
ShapeOr Slide(Shape input, int kernel, int stride, int padding) {
  if (kernel < 1 || kernel > kMaxExtent || stride < 1) {
    return Invalid("its kernel or stride is out of range");
  }
  for (int* extent : {&input.height, &input.width}) {
    *extent = (*extent + 2 * padding - kernel + stride) / stride;
  }
  return input;
}

ShapeOr ConvShape(const Conv& conv, const Shape& input, const Shapes& earlier) {
  if (conv.depthwise && conv.channels != input.channels) {
    return Invalid("a depthwise convolution cannot change the number of channels");
  }
  Shape output{conv.channels, input.height, input.width};
  if (conv.transposed) {
    if (conv.kernel != 2 || conv.stride != 2 || conv.depthwise) {
      return Invalid("an up-convolution must be dense and 2 x 2");
    }
    output = {conv.channels, 2 * input.height, 2 * input.width};
  } else {
    if (conv.kernel % 2 != 1 || conv.stride > kMaxExtent) {
      return Invalid("it needs an odd kernel and a small stride");
    }
    ASSIGN_OR_RETURN(output,
                     Slide(output, conv.kernel, conv.stride, conv.unpadded ? 0 : conv.kernel / 2));
  }
  if (conv.residual && !(Exists(*conv.residual, earlier) && earlier[*conv.residual] == output)) {
    return Invalid("its residual is not an earlier value of the output's shape");
  }
  return output;
}

ShapeOr ConcatShape(const Concat& concat, Shape shape, const Shapes& earlier) {
  for (const Value other : concat.others) {
    if (!Exists(other, earlier) || earlier[other].height < shape.height ||
        earlier[other].width < shape.width || !Plausible(shape)) {
      return Invalid("it joins something that is not an earlier value as large as its input");
    }
    shape.channels += earlier[other].channels;
  }
  return shape;
}

ShapeOr OutputShape(const Layer& layer, const Shapes& earlier) {
  if (!Exists(layer.input, earlier)) return Invalid("its input is not an earlier value");
  const Shape& in = earlier[layer.input];
  const auto unchanged_if = [&](bool valid) {
    return valid ? ShapeOr(in) : Invalid("its setting is out of range");
  };
  return std::visit(
      ByKind{[&](const Conv& conv) { return ConvShape(conv, in, earlier); },
             [&](Upsample) { return ShapeOr(Shape{in.channels, 2 * in.height, 2 * in.width}); },
             [&](MaxPool pool) {
               return Slide(in, pool.kernel, std::min(pool.stride, kMaxExtent),
                            (pool.kernel - 1) / 2);
             },
             [&](const Concat& concat) { return ConcatShape(concat, in, earlier); },
             [&](Dropout dropout) { return unchanged_if(dropout.rate >= 0 && dropout.rate < 1); },
             [&](MirrorPad pad) {
               if (pad.border < 0 || pad.border >= std::min(in.height, in.width)) {
                 return unchanged_if(false);
               }
               return Slide(in, 1, 1, pad.border);
             },
             [&](ResponseNorm norm) {
               return unchanged_if(norm.span % 2 == 1 && norm.span <= kMaxExtent);
             },
             [&](GlobalMean) { return ShapeOr(Shape{in.channels, 1, 1}); }},
      layer.op);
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

bool IsQuantizable(const Graph& graph) {
  return std::ranges::all_of(graph.layers, [](const Layer& layer) {
    const auto* conv = std::get_if<Conv>(&layer.op);
    if (conv == nullptr) return std::holds_alternative<Upsample>(layer.op) && layer.input != 0;
    if (conv->residual == 0 || (conv->depthwise && layer.input == 0)) return false;
    return conv->leak == 0 && !conv->unpadded && !conv->transposed;
  });
}

std::vector<int64_t> KernelShape(const Conv& conv, const Shape& input) {
  return {conv.channels, conv.depthwise ? 1 : input.channels, conv.kernel, conv.kernel};
}

}  // namespace sonofold::nn
