#pragma once

#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/nn/torch/trainee.h"

namespace sonofold::nn {

// The optimizer keeps its own state among the weights, under this prefix.
inline const std::string kOptimizer = "optimizer.";
inline const std::string kStep = kOptimizer + "step";

class Optimizer {
 public:
  // `state` must hold kStep, and outlive this.
  Optimizer(const Trainee& trainee, const FitOptions& options, TorchTensors& state);

  // The weights for one batch of a step. They share the state's memory, and gather gradients of
  // their own. Only the first batch of a step moves the statistics of batch norms.
  TorchTensors ForBatch(bool first) const;

  // Follows the sum of those gradients, and counts the step.
  void Step(std::span<const TorchTensors> batches);

 private:
  struct Group {
    std::vector<std::string> names;
    std::vector<at::Tensor> parameters, means, squares, gradients;
  };

  double LearningRate() const;
  void LimitGradients();
  void Update(const Group& group, double rate, double weight_decay) const;

  const FitOptions& options_;
  const TorchTensors& state_;
  std::map<std::pair<double, double>, Group> groups_;  // By share of the rate, and weight decay.
};

}  // namespace sonofold::nn
