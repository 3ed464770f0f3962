#include "common/nn/torch/loss.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/cosine_similarity.h>

#include <cmath>

namespace sonofold::nn {
namespace {

// These keep Dice defined on an image without a lesion. As shares of the image.
constexpr double kDiceSmoothing = 0.002;
constexpr double kSquaredSmoothing = 0.001;
constexpr double kSquaredSmoothingOfNormals = 0.015;
constexpr double kLeastLesion = 0.0005;

// It softens a teacher's logits, so that a student also learns how sure they are.
constexpr double kTemperature = 2;

// An image a row. The images stand in as one image's channels, which LibTorch enlarges with vector
// instructions.
at::Tensor Enlarged(const at::Tensor& logits, int64_t pixels) {
  const at::Tensor stack = logits.transpose(0, 1).contiguous(at::MemoryFormat::ChannelsLast);
  return Resized(stack, std::lround(std::sqrt(pixels)))[0].contiguous().flatten(1);
}

at::Tensor DiceLoss(const FitOptions& options, const at::Tensor& found, const at::Tensor& truth) {
  if (options.squared_dice) {
    const at::Tensor smoothing =
        kSquaredSmoothing +
        (kSquaredSmoothingOfNormals - kSquaredSmoothing) * (truth.mean(1) < kLeastLesion);
    return ((found - truth).square().mean(1) /
            (found.square().mean(1) + truth.square().mean(1) + smoothing))
        .mean();
  }
  const at::Tensor dice = (2 * (found * truth).mean(1) + kDiceSmoothing) /
                          (found.mean(1) + truth.mean(1) + kDiceSmoothing);
  const at::Tensor weight = 1 - options.normal_leniency * (truth.amax(1) == 0);
  return (weight * (1 - dice)).mean();
}

}  // namespace

DeviceBatch::DeviceBatch(const Batch& batch, const Shape& input, at::Device device)
    : bytes(InputBytes(batch.inputs, input, device)) {
  const auto rows = [&](const std::vector<float>& values) {
    return values.empty() ? at::Tensor() : CopyTo(device, values).view({bytes.size(0), -1});
  };
  targets = rows(batch.targets);
  logits = rows(batch.logits);
  features = rows(batch.features);
}

at::Tensor Loss(const FitOptions& options, const Outputs& outputs, const DeviceBatch& batch) {
  const at::Tensor& truth = batch.targets;
  const bool outlines = options.task == Task::kOutline;
  const at::Tensor logits = outlines ? Enlarged(outputs.logits.to(at::kFloat), truth.size(1))
                                     : outputs.logits.to(at::kFloat).flatten(1).mean(1, true);

  at::Tensor loss = at::binary_cross_entropy_with_logits(logits, truth);
  if (outlines) {
    loss = options.entropy_weight * loss +
           options.dice_weight * DiceLoss(options, logits.sigmoid(), truth);
  }
  if (!batch.logits.defined()) return loss;

  const at::Tensor soft = kTemperature * kTemperature *
                          at::binary_cross_entropy_with_logits(
                              logits / kTemperature, (batch.logits / kTemperature).sigmoid());
  loss = outlines ? loss + soft : soft;  // A label says nothing of a blend of two lesions.
  if (options.feature_weight == 0) return loss;
  const at::Tensor guess = outputs.features.to(at::kFloat).permute({0, 2, 3, 1});
  const at::Tensor likeness = at::cosine_similarity(guess, batch.features.view_as(guess), 3);
  return loss + options.feature_weight * (1 - likeness.mean());
}

}  // namespace sonofold::nn
