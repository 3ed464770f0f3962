#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

namespace sonofold::nn {

// A padded depthwise convolution without a bias, on the CPU, with a backward pass of its own. For
// a stride of 2 or a kernel of 5, LibTorch's goes channel by channel and takes half of a step.
at::Tensor Depthwise(const at::Tensor& input, const at::Tensor& kernel, int64_t stride);

}  // namespace sonofold::nn
