#pragma once

#include "common/nn/torch/trainee.h"

namespace sonofold::nn {

// A Batch where it is computed on, an image a row. What the batch lacks is undefined.
struct DeviceBatch {
  DeviceBatch(const Batch& batch, const Shape& input, at::Device device);

  at::Tensor bytes, targets, logits, features;
};

// How far `outputs` are from the batch's targets, and from its teacher's answers if it has any.
at::Tensor Loss(const FitOptions& options, const Outputs& outputs, const DeviceBatch& batch);

}  // namespace sonofold::nn
