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

// The values of an fp32 tensor, row-major.
std::vector<float> Flatten(const at::Tensor& tensor);

// The opposite, in one dimension.
at::Tensor CopyTo(at::Device device, std::span<const float> values);

// Whole input images, back to back, as a batch of bytes, channels last.
at::Tensor InputBytes(std::span<const uint8_t> bytes, const Shape& shape, at::Device device);

// Such a batch as real numbers.
at::Tensor RealValues(const at::Tensor& bytes, at::ScalarType precision);

// Both at once, in fp32.
at::Tensor InputBatch(std::span<const uint8_t> bytes, const Shape& shape, at::Device device);

// The convolution `name` on `x`, up to its bias or batch norm. It trains as in Forward.
at::Tensor Convolve(const std::string& name, const Conv& conv, const TorchTensors& tensors,
                    const at::Tensor& x);

// Bilinearly, to a square.
at::Tensor Resized(const at::Tensor& x, int64_t side);

// bfloat16 where the hardware multiplies it. The weights themselves stay in fp32.
at::ScalarType StepPrecision(at::Device device);

// Returns every value of the graph; the last is the logits. A layer whose kernel requires a
// gradient is being trained: it normalises by the batch and updates its statistics. Dropout
// happens only if it has a generator, of its device, to draw from. Values have the input's
// precision.
std::vector<at::Tensor> Forward(const Graph& graph, const TorchTensors& tensors, at::Tensor input,
                                const std::optional<at::Generator>& dropout = std::nullopt);

// Keeps LibTorch's work on the calling thread.
void UseOneThread();

// Does that, and gives the thread a stream of its own on `device`, so that networks that train side
// by side do not wait for each other. A tensor goes to another thread only once it is computed.
at::Device UseDevice(const std::string& device);

}  // namespace sonofold::nn
