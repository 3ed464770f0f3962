#include "common/nn/torch/depthwise.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/randn.h>
#include <gtest/gtest.h>

namespace sonofold::nn {
namespace {

TEST(Depthwise, HasLibTorchsValuesAndGradients) {
  const at::Generator random = at::detail::createCPUGenerator(1);
  for (const auto& [side, stride] : {std::pair{3, 1}, {3, 2}, {5, 1}, {5, 2}}) {
    const at::Tensor input = at::randn({2, 20, 7, 4}, random).requires_grad_();
    const at::Tensor kernel = at::randn({20, 1, side, side}, random).requires_grad_();
    const at::Tensor expected = at::conv2d(input, kernel, {}, stride, side / 2, 1, 20);
    const at::Tensor actual = Depthwise(input, kernel, stride);
    ASSERT_TRUE(actual.equal(expected));

    const at::Tensor gradient = at::randn(expected.sizes(), random);
    expected.backward(gradient);
    ASSERT_GT(kernel.grad().abs().max().item<float>(), 1);
    actual.backward(gradient.neg());  // Gradients add up, so these cancel.
    EXPECT_LT(input.grad().abs().max().item<float>(), 1e-4) << side << " " << stride;
    EXPECT_LT(kernel.grad().abs().max().item<float>(), 1e-4) << side << " " << stride;
  }
}

}  // namespace
}  // namespace sonofold::nn
