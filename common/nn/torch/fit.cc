#include "common/nn/torch/fit.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Context.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/upsample_bilinear2d.h>
#include <ATen/ops/zeros.h>

#include <cmath>

#include "absl/time/clock.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/nn/graph/safetensors.h"
#include "common/nn/torch/optimizer.h"

namespace sonofold::nn {
namespace {

// A checkpoint holds the weights, the optimizer's state and any best snapshot.
const std::string kBest = kOptimizer + "best.";
const std::string kBestLoss = kOptimizer + "best_loss";

// Keeps Dice defined on an image without a lesion. As a share of the image.
constexpr double kDiceSmoothing = 0.002;

// bfloat16 where the hardware multiplies it. The weights themselves stay in fp32.
at::ScalarType StepPrecision(at::Device device) {
  return device.is_cuda() || __builtin_cpu_supports("avx512bf16") ? at::kBFloat16 : at::kFloat;
}

// The images stand in as one image's channels, which LibTorch enlarges with vector instructions.
at::Tensor Enlarged(const at::Tensor& logits, const Shape& shape) {
  const at::Tensor stack = logits.transpose(0, 1).contiguous(at::MemoryFormat::ChannelsLast);
  return at::upsample_bilinear2d(stack, {shape.height, shape.width}, /*align_corners=*/false)[0]
      .contiguous();
}

at::Tensor Loss(const FitOptions& options, const Graph& graph, const at::Tensor& logits,
                const Batch& batch) {
  const at::Tensor targets = at::tensor(batch.targets).to(logits.device());
  if (options.task == Task::kDiagnose) {
    return at::binary_cross_entropy_with_logits(logits.mean({1, 2, 3}), targets);
  }
  const at::Tensor enlarged = Enlarged(logits, graph.input).flatten(1);
  const at::Tensor truth = targets.view_as(enlarged);
  const at::Tensor found = enlarged.sigmoid();
  const at::Tensor dice = (2 * (found * truth).mean(1) + kDiceSmoothing) /
                          (found.mean(1) + truth.mean(1) + kDiceSmoothing);
  const at::Tensor weight = 1 - options.normal_leniency * (truth.amax(1) == 0);
  const at::Tensor entropy = at::binary_cross_entropy_with_logits(enlarged, truth);
  return options.entropy_weight * entropy + options.dice_weight * (weight * (1 - dice)).mean();
}

// Keeps the weights under kBest if their loss on the validation batches is the lowest so far.
void TakeSnapshot(const Graph& graph, const FitOptions& options, TorchTensors& state) {
  const at::Device device(options.device);
  TorchTensors weights;
  for (const auto& [name, tensor] : state) {
    if (!name.starts_with(kOptimizer)) weights[name] = tensor.detach().clone();
  }
  at::Tensor loss = at::zeros({}, device);
  for (const Batch& batch : options.validation) {
    loss +=
        Loss(options, graph,
             Forward(graph, weights, InputBatch(batch.inputs, graph.input, device)).back(), batch);
  }
  if (state.contains(kBestLoss) && (loss >= state[kBestLoss]).item<bool>()) return;
  state[kBestLoss] = loss;
  for (const auto& [name, tensor] : weights) state[kBest + name] = tensor;
}

Weights FinalWeights(const TorchTensors& state) {
  TorchTensors weights;
  for (const auto& [name, tensor] : state) {
    if (name.starts_with(kOptimizer)) continue;
    weights[name] = state.contains(kBestLoss) ? state.at(kBest + name) : tensor;
  }
  return FromTorch(weights);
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
        "cannot use the device '", device, "': ",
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
  Optimizer optimizer(graph, options, state);

  absl::Time saved = absl::Now();
  for (int step = state.at(kStep).item<int>(); step < options.steps; ++step) {
    const Batch batch = options.batch(step);
    const at::Tensor input =
        InputBatch(batch.inputs, graph.input, device).to(StepPrecision(device));
    const at::Tensor logits =
        Forward(graph, state, input, at::detail::createCPUGenerator(step)).back();
    const at::Tensor loss = Loss(options, graph, logits.to(at::kFloat), batch);
    const auto loss_value = loss.item<float>();
    if (!std::isfinite(loss_value)) {
      return Invalid("training diverged at step ", step, "; lower the learning rate");
    }
    loss.backward();
    optimizer.Step();
    const auto snapshots_by = [&](int64_t done) {
      return done * options.snapshots / options.steps;
    };
    if (snapshots_by(step + 1) > snapshots_by(step)) TakeSnapshot(graph, options, state);

    if (step + 1 == options.steps || absl::Now() - saved >= options.checkpoint_interval) {
      RETURN_IF_ERROR(WriteFile(options.checkpoint,
                                EncodeSafetensors(FromTorch(state), KernelPrecision::kSingle),
                                Durability::kSurvivesPowerCut));
      saved = absl::Now();
    }
    options.on_step(loss_value);
  }
  return FinalWeights(state);
}

}  // namespace sonofold::nn
