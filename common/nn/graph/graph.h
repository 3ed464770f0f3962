// A network, described once as plain data. LibTorch trains it; LibTorch and oneDNN run it.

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
};

// Doubles the height and width by repeating each pixel.
struct Upsample {};

struct Layer {
  std::string name;  // The prefix of its tensors' names.
  Value input = 0;
  std::variant<Conv, Upsample> op;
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

// The shape of a convolution's kernel: output channels, inputs to each, height, width.
std::vector<int64_t> KernelShape(const Conv& conv, const Shape& input);

}  // namespace sonofold::nn
