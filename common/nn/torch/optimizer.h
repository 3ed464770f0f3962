#pragma once

#include <string>
#include <vector>

#include "common/nn/torch/fit.h"
#include "common/nn/torch/model.h"

namespace sonofold::nn {

// The optimizer keeps its own state among the weights, under this prefix.
inline const std::string kOptimizer = "optimizer.";
inline const std::string kStep = kOptimizer + "step";

class Optimizer {
 public:
  // Makes the tensors that are to be trained require gradients. `state` must hold kStep.
  Optimizer(const Graph& graph, const FitOptions& options, TorchTensors& state);

  // Spends the gradients, and counts the step.
  void Step();

 private:
  struct Group {
    double weight_decay = 0;
    std::vector<at::Tensor> parameters, means, squares;
  };

  double LearningRate() const;
  void Update(const Group& group, double rate) const;

  const FitOptions& options_;
  at::Tensor step_;
  Group kernels_;
  Group others_;
};

}  // namespace sonofold::nn
