// The expected features are those of timm's ConvNeXt and of Transformers' DINOv2, with the same
// weights and input.

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>

#include "common/nn/torch/encoders.h"
#include "tests/util/testing.h"
#include "tests/util/tiny_encoders.h"

namespace sonofold::nn {
namespace {

using ::testing::FloatNear;
using ::testing::Pointwise;

std::vector<float> SomeFeatures(const Weights& published, int side) {
  const at::Tensor input =
      (at::arange(2 * side * side, at::kFloat) * 0.013).sin().view({1, 2, side, side});
  const std::vector<float> all =
      Flatten(Encode(ToTorch(StartEncoder(published, side).value(), at::kCPU), input, 1).back());
  return {all[0], all[5], all[18], all[31]};
}

TEST(Encoders, GiveThePublishedModelsFeatures) {
  EXPECT_THAT(SomeFeatures(TinyEncoder::ConvNext(), 64),
              Pointwise(FloatNear(0.002), {-0.1046, 1.7858, -1.2413, 1.3558}));
  EXPECT_THAT(SomeFeatures(TinyEncoder::Dino(), 56),
              Pointwise(FloatNear(0.002), {-2.2861, -1.9589, 1.0087, 2.1908}));
}

TEST(Encoders, RefuseOtherTensorsAndSides) {
  EXPECT_THAT(StartEncoder({{"conv_stem.weight", {}}}, 64).status(), IsInvalid("neither"));
  EXPECT_THAT(StartEncoder(TinyEncoder::Dino(), 64).status(), IsInvalid("multiple of 56"));
}

}  // namespace
}  // namespace sonofold::nn
