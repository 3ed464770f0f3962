// What the training loop needs to know of a network, be it a graph or a teacher.

#pragma once

#include <functional>
#include <optional>
#include <string>

#include "common/nn/torch/fit.h"
#include "common/nn/torch/model.h"

namespace sonofold::nn {

struct Outputs {
  at::Tensor logits;
  at::Tensor features;  // A teacher's own, or a student's guess at them.
};

struct Trainee {
  Shape input;
  // The generator is for dropout, and is absent in validation.
  std::function<Outputs(const TorchTensors&, const at::Tensor& input,
                        const std::optional<at::Generator>&)>
      forward;
  // The share of the learning rate that a tensor gets. At 0 it stays as it is.
  std::function<double(const std::string& name)> rate_share;
};

absl::StatusOr<Weights> Fit(const Trainee& trainee, const Weights& start,
                            const FitOptions& options);

}  // namespace sonofold::nn
