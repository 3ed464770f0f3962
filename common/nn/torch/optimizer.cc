#include "common/nn/torch/optimizer.h"

#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>

#include <cmath>

namespace sonofold::nn {
namespace {

constexpr double kWarmUp = 0.05;
constexpr double kRmsPropMemory = 0.9;
constexpr double kEpsilon = 1e-8;

}  // namespace

Optimizer::Optimizer(const Graph& graph, const FitOptions& options, TorchTensors& state)
    : options_(options), step_(state.at(kStep)), kernels_{.weight_decay = options.weight_decay} {
  for (size_t i = options.frozen_layers; i < graph.layers.size(); ++i) {
    for (const std::string suffix : {kKernel, kBias, kGain}) {
      const std::string name = graph.layers[i].name + suffix;
      if (!state.contains(name)) continue;
      const at::Tensor& parameter = state.at(name);
      const auto moment = [&](const char* kind) {
        return state.try_emplace(kOptimizer + name + kind, at::zeros_like(parameter)).first->second;
      };
      Group& group = suffix == kKernel ? kernels_ : others_;
      group.means.push_back(moment(".first"));
      group.squares.push_back(moment(".second"));
      group.parameters.push_back(parameter.requires_grad_());
    }
  }
}

void Optimizer::Step() {
  const at::NoGradGuard no_gradients;
  const double rate = LearningRate();
  step_.add_(1);
  Update(kernels_, rate);
  Update(others_, rate);
}

double Optimizer::LearningRate() const {
  const double progress = (step_.item<int>() + 0.5) / options_.steps;
  const double warm = std::min(progress / kWarmUp, (1 - progress) / (1 - kWarmUp));
  if (options_.descent == Descent::kAdamW) return options_.learning_rate * warm;
  return options_.learning_rate *
         std::pow(1 - progress, options_.descent == Descent::kSgd ? options_.decay_power : 0);
}

void Optimizer::Update(const Group& group, double rate) const {
  std::vector<at::Tensor> gradients;
  gradients.reserve(group.parameters.size());
  for (const at::Tensor& parameter : group.parameters) {
    gradients.push_back(std::exchange(parameter.mutable_grad(), {}));
  }
  if (options_.descent == Descent::kAdamW) {
    at::_fused_adamw_(group.parameters, gradients, group.means, group.squares, {},
                      std::vector(gradients.size(), step_), rate, /*beta1=*/0.9, /*beta2=*/0.99,
                      group.weight_decay, kEpsilon,
                      /*amsgrad=*/false, /*maximize=*/false);
    return;
  }
  for (size_t i = 0; i < gradients.size(); ++i) {
    const at::Tensor& gradient = gradients[i].add_(group.parameters[i], group.weight_decay);
    if (options_.descent == Descent::kSgd) {
      group.parameters[i].sub_(group.means[i].mul_(options_.momentum).add_(gradient), rate);
    } else {
      group.squares[i].lerp_(gradient.square(), 1 - kRmsPropMemory);
      group.parameters[i].addcdiv_(gradient, group.squares[i].sqrt().add_(kEpsilon), -rate);
    }
  }
}

}  // namespace sonofold::nn
