// A network, described once as plain data. LibTorch trains it; either engine runs it.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"

namespace sonofold::nn {

struct Shape {
  int channels = 0;
  int height = 0;
  int width = 0;

  int64_t size() const { return int64_t{channels} * height * width; }
  bool operator==(const Shape&) const = default;
};

// Names an array that flows through the graph: 0 is the input, and i + 1 the output of layer i.
using Value = int;

// A square convolution with zero padding of kernel / 2, then a bias or batch norm, then the sum
// with `residual`, then ReLU.
struct Conv {
  int channels = 0;
  int kernel = 1;
  int stride = 1;
  bool depthwise = false;
  bool batch_norm = false;
  std::optional<Value> residual;
  bool relu = false;
  double leak = 0;  // The ReLU's slope below 0.
  bool unpadded = false;
  bool transposed = false;  // Spreads each pixel over a square. The stride equals the kernel.
};

// Doubles the height and width by repeating each pixel.
struct Upsample {};

// With padding of (kernel - 1) / 2.
struct MaxPool {
  int kernel = 2;
  int stride = 2;
};

// The input's channels, and then those of `others`, whose middles are cut to the input's size.
struct Concat {
  std::vector<Value> others;
};

struct Dropout {
  double rate = 0;
};

struct MirrorPad {
  int border = 0;
};

// Local response normalisation, with AlexNet's constants.
struct ResponseNorm {
  int span = 5;
};

struct GlobalMean {};

using Op =
    std::variant<Conv, Upsample, MaxPool, Concat, Dropout, MirrorPad, ResponseNorm, GlobalMean>;

// A visitor of an Op, from one lambda for each kind.
template <typename... Kinds>
struct ByKind : Kinds... {
  using Kinds::operator()...;
};

struct Layer {
  std::string name;  // The prefix of its tensors' names.
  Value input = 0;
  Op op;
};

// Layers read only earlier values. The last is a plain convolution that gives the logits.
struct Graph {
  Shape input;
  std::vector<Layer> layers;

  // Appends a layer and returns its output.
  Value Add(Layer layer) {
    layers.push_back(std::move(layer));
    return static_cast<Value>(layers.size());
  }
};

// A network's input is bytes, channels last: byte b stands for (b - kInputZero) * kInputScale.
inline constexpr int kInputZero = 128;
inline constexpr float kInputScale = 1.0F / 32;

inline constexpr double kBatchNormEpsilon = 1e-5;

// The shape of every value, or why the graph is malformed.
absl::StatusOr<std::vector<Shape>> InferShapes(const Graph& graph);

// Whether the int8 engine can run it: it has only upsampling, and padded convolutions with plain
// ReLU, and only dense convolutions read its input.
bool IsQuantizable(const Graph& graph);

// The shape of a convolution's kernel: output channels, inputs to each, height, width.
std::vector<int64_t> KernelShape(const Conv& conv, const Shape& input);

}  // namespace sonofold::nn
