#include "common/nn/torch/fit.h"

#include <ATen/Context.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/upsample_bilinear2d.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>

#include <cmath>

#include "absl/time/clock.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/nn/graph/safetensors.h"
#include "common/nn/torch/model.h"

namespace sonofold::nn {
namespace {

// A checkpoint holds the weights and, under this prefix, AdamW's state.
const std::string kOptimizer = "optimizer.";
const std::string kStep = kOptimizer + "step";

constexpr double kWarmUp = 0.05;
// Keeps Dice defined on an image without a lesion. As a share of the image.
constexpr double kDiceSmoothing = 0.002;

// AdamW over some of `state`'s tensors. Its moments live in `state` too.
class AdamW {
 public:
  AdamW(TorchTensors& state, const std::vector<std::string>& names, double weight_decay)
      : weight_decay_(weight_decay) {
    for (const std::string& name : names) {
      const at::Tensor& parameter = state.at(name);
      const auto moment = [&](const char* kind) {
        return state.try_emplace(kOptimizer + name + kind, at::zeros_like(parameter)).first->second;
      };
      means_.push_back(moment(".first"));
      squares_.push_back(moment(".second"));
      steps_.push_back(state.at(kStep));
      parameters_.push_back(parameter.requires_grad_());
    }
  }

  void Step(double learning_rate) {
    const at::NoGradGuard no_gradients;
    std::vector<at::Tensor> gradients;
    gradients.reserve(parameters_.size());
    for (const at::Tensor& parameter : parameters_) {
      gradients.push_back(std::exchange(parameter.mutable_grad(), {}));
    }
    at::_fused_adamw_(parameters_, gradients, means_, squares_, {}, steps_, learning_rate,
                      /*beta1=*/0.9, /*beta2=*/0.99, weight_decay_, /*eps=*/1e-8,
                      /*amsgrad=*/false, /*maximize=*/false);
  }

 private:
  double weight_decay_;
  std::vector<at::Tensor> parameters_, means_, squares_, steps_;
};

std::vector<std::string> TrainedNames(const Graph& graph, int frozen_layers, const Weights& weights,
                                      std::initializer_list<const char*> suffixes) {
  std::vector<std::string> names;
  for (size_t i = frozen_layers; i < graph.layers.size(); ++i) {
    for (const char* suffix : suffixes) {
      const std::string name = graph.layers[i].name + suffix;
      if (weights.contains(name)) names.push_back(name);
    }
  }
  return names;
}

at::Tensor Loss(const FitOptions& options, const Shape& input, const at::Tensor& logits,
                const at::Tensor& targets) {
  if (options.task == Task::kDiagnose) {
    return at::binary_cross_entropy_with_logits(logits.mean({1, 2, 3}), targets);
  }
  const at::Tensor enlarged =
      at::upsample_bilinear2d(logits, {input.height, input.width}, /*align_corners=*/false)
          .flatten(1);
  const at::Tensor truth = targets.view_as(enlarged);
  const at::Tensor found = enlarged.sigmoid();
  const at::Tensor dice = (2 * (found * truth).mean(1) + kDiceSmoothing) /
                          (found.mean(1) + truth.mean(1) + kDiceSmoothing);
  const at::Tensor weight = 1 - options.normal_leniency * (truth.amax(1) == 0);
  return at::binary_cross_entropy_with_logits(enlarged, truth) + (weight * (1 - dice)).mean();
}

double LearningRate(const FitOptions& options, int step) {
  const double progress = (step + 0.5) / options.steps;
  return options.learning_rate * std::min(progress / kWarmUp, (1 - progress) / (1 - kWarmUp));
}

absl::StatusOr<Weights> ResumeOr(Weights start, const std::filesystem::path& checkpoint) {
  if (!std::filesystem::exists(checkpoint)) {
    start[kStep] = {.shape = {}, .values = {0}};
    return start;
  }
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(checkpoint));
  ASSIGN_OR_RETURN(Weights saved, About(checkpoint.string(), DecodeSafetensors(bytes)));
  if (!saved.contains(kStep)) return Invalid(checkpoint.string(), ": not a checkpoint");
  return saved;
}

}  // namespace

absl::Status CheckDevice(const std::string& device) {
  try {
    at::zeros({1}, at::Device(device)).item();
    return absl::OkStatus();
  } catch (const c10::Error&) {
    return absl::FailedPreconditionError(absl::StrCat(
        "cannot train on the device '", device, "': ",
        at::hasCUDA() ? "there is no such device" : "no GPU, or a LibTorch built without CUDA"));
  }
}

absl::StatusOr<int> StepsDone(const std::filesystem::path& checkpoint) {
  ASSIGN_OR_RETURN(const Weights saved, ResumeOr({}, checkpoint));
  return static_cast<int>(saved.at(kStep).values.at(0));
}

absl::StatusOr<Weights> Fit(const Graph& graph, const Weights& start, const FitOptions& options) {
  UseOneThread();
  const at::Device device(options.device);
  ASSIGN_OR_RETURN(const Weights resumed, ResumeOr(start, options.checkpoint));
  TorchTensors state = ToTorch(resumed, device);
  AdamW kernels(state, TrainedNames(graph, options.frozen_layers, resumed, {kKernel}),
                options.weight_decay);
  AdamW others(state, TrainedNames(graph, options.frozen_layers, resumed, {kBias, kGain}), 0);

  absl::Time saved = absl::Now();
  for (int step = state.at(kStep).item<int>(); step < options.steps; ++step) {
    const Batch batch = options.batch(step);
    const at::Tensor logits =
        Forward(graph, state, InputBatch(batch.inputs, graph.input, device)).back();
    const at::Tensor loss =
        Loss(options, graph.input, logits, at::tensor(batch.targets).to(device));
    const auto loss_value = loss.item<float>();
    if (!std::isfinite(loss_value)) {
      return Invalid("training diverged at step ", step, "; lower the learning rate");
    }
    loss.backward();
    state.at(kStep).add_(1);
    kernels.Step(LearningRate(options, step));
    others.Step(LearningRate(options, step));

    if (step + 1 == options.steps || absl::Now() - saved >= options.checkpoint_interval) {
      RETURN_IF_ERROR(WriteFile(options.checkpoint,
                                EncodeSafetensors(FromTorch(state), KernelPrecision::kSingle),
                                Durability::kSurvivesPowerCut));
      saved = absl::Now();
    }
    options.on_step(loss_value);
  }
  std::erase_if(state, [](const auto& entry) { return entry.first.starts_with(kOptimizer); });
  return FromTorch(state);
}

}  // namespace sonofold::nn
