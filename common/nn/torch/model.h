// A graph as LibTorch tensors: the one forward pass behind training, calibration and the reference
// engine. Only files in this folder include it, which keeps LibTorch's headers out of the rest.

#pragma once

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/nn/graph/graph.h"
#include "common/nn/graph/weights.h"

namespace sonofold::nn {

using TorchTensors = std::map<std::string, at::Tensor>;

TorchTensors ToTorch(const Weights& weights, at::Device device);
Weights FromTorch(const TorchTensors& tensors);

// A batch of bytes, channels last, as real numbers.
at::Tensor RealValues(const at::Tensor& bytes, at::ScalarType precision);

// Turns whole input images, back to back, into a batch of real numbers.
at::Tensor InputBatch(std::span<const uint8_t> bytes, const Shape& shape, at::Device device);

// Returns every value of the graph; the last is the logits. A layer whose kernel requires a
// gradient is being trained: it normalises by the batch and updates its statistics. Dropout
// happens only if it has a generator, of the CPU, to draw from. Values have the input's precision.
std::vector<at::Tensor> Forward(const Graph& graph, const TorchTensors& tensors, at::Tensor input,
                                const std::optional<at::Generator>& dropout = std::nullopt);

// Keeps LibTorch's work on the calling thread.
void UseOneThread();

}  // namespace sonofold::nn
