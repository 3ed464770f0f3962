// Large pretrained encoders: ConvNeXt (Liu et al. 2022) as timm publishes it, and DINOv2 (Oquab et
// al. 2023) as Hugging Face does. Their depths and widths are read from their tensors.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/nn/torch/model.h"

namespace sonofold::nn {

inline constexpr int kEncoderLevels = 4;

// The published tensors, made ready for square inputs of `side` with a second channel, which starts
// with no influence. Fails if they are of neither encoder, or do not suit that side.
absl::StatusOr<Weights> StartEncoder(const Weights& published, int side);

// The features of the last `levels` levels, the deepest last. `input` has two channels. With a
// generator, of the CPU, some images skip some blocks.
std::vector<at::Tensor> Encode(const TorchTensors& tensors, const at::Tensor& input, int levels,
                               const std::optional<at::Generator>& skipping = std::nullopt);

// The share of the learning rate for a tensor of that name. Pretrained ones get less than 1.
double RateShare(const std::string& name);

}  // namespace sonofold::nn
