#pragma once

#include "common/nn/torch/trainee.h"

namespace sonofold::nn {

// How far `outputs` are from the batch's targets, and from its teacher's answers if it has any.
at::Tensor Loss(const FitOptions& options, const Outputs& outputs, const Batch& batch);

}  // namespace sonofold::nn
