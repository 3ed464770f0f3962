#include "common/nn/torch/depthwise.h"

#include <ATen/ops/conv2d.h>
#include <ATen/ops/zeros_like.h>
#include <torch/csrc/autograd/custom_function.h>

#include <algorithm>

namespace sonofold::nn {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// A tensor in fp32 with its channels last, and its gradient so far.
struct Operand {
  Operand(const at::Tensor& tensor, at::IntArrayRef order)
      : values(tensor.permute(order).to(at::kFloat).contiguous()),
        gradient(at::zeros_like(values)) {}

  at::Tensor values;
  at::Tensor gradient;
};

// Hands the gradient of each output pixel to the inputs and the taps that it was made from.
__attribute__((target_clones("avx512f", "avx2", "default"))) void Distribute(
    const at::Tensor& from, int64_t stride, const Operand& input, const Operand& kernel) {
  const int64_t side = kernel.values.size(0);
  const int64_t channels = from.size(3);
  const int64_t rows = from.size(1);
  const int64_t columns = from.size(2);
  const int64_t height = input.values.size(1);
  const int64_t width = input.values.size(2);
  const auto* output = from.const_data_ptr<float>();
  const auto* pixels = input.values.const_data_ptr<float>();
  const auto* taps = kernel.values.const_data_ptr<float>();
  auto* to_pixels = input.gradient.data_ptr<float>();
  auto* to_taps = kernel.gradient.data_ptr<float>();
  for (int64_t i = 0, count = from.numel() / channels; i < count; ++i, output += channels) {
    const int64_t image = i / columns / rows;
    const int64_t top = i / columns % rows * stride - side / 2;
    const int64_t left = i % columns * stride - side / 2;
    for (int64_t y = std::max<int64_t>(top, 0); y < std::min(top + side, height); ++y) {
      for (int64_t x = std::max<int64_t>(left, 0); x < std::min(left + side, width); ++x) {
        const int64_t pixel = ((image * height + y) * width + x) * channels;
        const int64_t tap = ((y - top) * side + x - left) * channels;
#pragma omp simd
        for (int64_t c = 0; c < channels; ++c) {
          to_pixels[pixel + c] += output[c] * taps[tap + c];
          to_taps[tap + c] += output[c] * pixels[pixel + c];
        }
      }
    }
  }
}

// NOLINTBEGIN(readability-identifier-naming): LibTorch names these.
struct DepthwiseFunction : torch::autograd::Function<DepthwiseFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& input,
                            const at::Tensor& kernel, int64_t stride) {
    context->save_for_backward({input, kernel});
    context->saved_data["stride"] = stride;
    return at::conv2d(input, kernel, {}, stride, kernel.size(2) / 2, 1, kernel.size(0));
  }

  static variable_list backward(AutogradContext* context, const variable_list& outputs) {
    const variable_list saved = context->get_saved_variables();
    const Operand input(saved[0], {0, 2, 3, 1});
    const Operand kernel(saved[1], {2, 3, 1, 0});
    Distribute(outputs[0].permute({0, 2, 3, 1}).to(at::kFloat).contiguous(),
               context->saved_data["stride"].toInt(), input, kernel);
    return {input.gradient.permute({0, 3, 1, 2}), kernel.gradient.permute({3, 2, 0, 1}), {}};
  }
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

at::Tensor Depthwise(const at::Tensor& input, const at::Tensor& kernel, int64_t stride) {
  return DepthwiseFunction::apply(input, kernel, stride);
}

}  // namespace sonofold::nn
