#include "common/nn/torch/optimizer.h"

#include <ATen/ops/_foreach_mul.h>
#include <ATen/ops/_foreach_norm.h>
#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>

#include <cmath>

namespace sonofold::nn {
namespace {

constexpr double kWarmUp = 0.05;
constexpr double kRmsPropMemory = 0.9;
constexpr double kEpsilon = 1e-8;

bool IsStatistic(const std::string& name) {
  return name.ends_with(kMean) || name.ends_with(kVariance) || name.ends_with(kLow) ||
         name.ends_with(kHigh);
}

}  // namespace

Optimizer::Optimizer(const Trainee& trainee, const FitOptions& options, TorchTensors& state)
    : options_(options), state_(state) {
  for (const auto& entry : TorchTensors(state)) {
    const std::string& name = entry.first;
    const at::Tensor& parameter = entry.second;
    if (name.starts_with(kOptimizer) || IsStatistic(name)) continue;
    const double share = trainee.rate_share(name);
    if (share == 0) continue;
    const auto moment = [&](const char* kind) {
      return state.try_emplace(kOptimizer + name + kind, at::zeros_like(parameter)).first->second;
    };
    const bool is_kernel = name.ends_with(kKernel) && parameter.dim() > 1;
    Group& group = groups_[{share, is_kernel ? options.weight_decay : 0}];
    group.names.push_back(name);
    group.parameters.push_back(parameter);
    group.means.push_back(moment(".first"));
    group.squares.push_back(moment(".second"));
  }
}

TorchTensors Optimizer::ForBatch(bool first) const {
  TorchTensors weights;
  for (const auto& [name, tensor] : state_) {
    if (name.starts_with(kOptimizer)) continue;
    weights[name] = IsStatistic(name) && !first ? tensor.clone() : tensor.detach();
  }
  for (const auto& [kind, group] : groups_) {
    for (const std::string& name : group.names) weights.at(name).requires_grad_();
  }
  return weights;
}

void Optimizer::Step(std::span<const TorchTensors> batches) {
  const at::NoGradGuard no_gradients;
  for (auto& [kind, group] : groups_) {
    for (const std::string& name : group.names) {
      const at::Tensor& sum = group.gradients.emplace_back(batches[0].at(name).grad());
      for (const TorchTensors& other : batches.subspan(1)) sum.add_(other.at(name).grad());
    }
  }
  if (options_.max_gradient_norm > 0) LimitGradients();
  const double rate = LearningRate();
  state_.at(kStep).add_(1);
  for (auto& [kind, group] : groups_) {
    Update(group, rate * kind.first, kind.second);
    group.gradients.clear();
  }
}

void Optimizer::LimitGradients() {
  std::vector<at::Tensor> gradients;
  for (const auto& [kind, group] : groups_) {
    gradients.insert(gradients.end(), group.gradients.begin(), group.gradients.end());
  }
  const auto norm = at::stack(at::_foreach_norm(gradients)).norm().item<double>();
  if (norm > options_.max_gradient_norm) {
    at::_foreach_mul_(gradients, options_.max_gradient_norm / norm);
  }
}

double Optimizer::LearningRate() const {
  const double progress = (state_.at(kStep).item<int>() + 0.5) / options_.steps;
  const double warm = std::min(progress / kWarmUp, (1 - progress) / (1 - kWarmUp));
  if (options_.descent == Descent::kAdamW) return options_.learning_rate * warm;
  return options_.learning_rate *
         std::pow(1 - progress, options_.descent == Descent::kSgd ? options_.decay_power : 0);
}

void Optimizer::Update(const Group& group, double rate, double weight_decay) const {
  const std::vector<at::Tensor>& gradients = group.gradients;
  if (options_.descent == Descent::kAdamW) {
    at::_fused_adamw_(group.parameters, gradients, group.means, group.squares, {},
                      std::vector(gradients.size(), state_.at(kStep)), rate, /*beta1=*/0.9,
                      /*beta2=*/0.99, weight_decay, kEpsilon,
                      /*amsgrad=*/false, /*maximize=*/false);
    return;
  }
  for (size_t i = 0; i < gradients.size(); ++i) {
    const at::Tensor& gradient = gradients[i].add_(group.parameters[i], weight_decay);
    if (options_.descent == Descent::kSgd) {
      group.parameters[i].sub_(group.means[i].mul_(options_.momentum).add_(gradient), rate);
    } else {
      group.squares[i].lerp_(gradient.square(), 1 - kRmsPropMemory);
      group.parameters[i].addcdiv_(gradient, group.squares[i].sqrt().add_(kEpsilon), -rate);
    }
  }
}

}  // namespace sonofold::nn
