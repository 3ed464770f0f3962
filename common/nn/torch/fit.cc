#include "common/nn/torch/fit.h"

#include <ATen/Context.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <future>
#include <numeric>

#include "absl/time/clock.h"
#include "common/base/files.h"
#include "common/base/parallel.h"
#include "common/base/status.h"
#include "common/nn/graph/mobilenet.h"
#include "common/nn/graph/safetensors.h"
#include "common/nn/torch/loss.h"
#include "common/nn/torch/optimizer.h"

namespace sonofold::nn {
namespace {

// A checkpoint holds the weights, the optimizer's state and any best snapshot.
const std::string kBest = kOptimizer + "best.";
const std::string kBestLoss = kOptimizer + "best_loss";

// Keeps the weights under kBest if their loss on the validation batches is the lowest so far.
void TakeSnapshot(const Trainee& trainee, const FitOptions& options, TorchTensors& state) {
  const at::Device device(options.device);
  TorchTensors weights;
  for (const auto& [name, tensor] : state) {
    if (!name.starts_with(kOptimizer)) weights[name] = tensor.detach().clone();
  }
  at::Tensor loss = at::zeros({}, device);
  for (const Batch& batch : options.validation) {
    const DeviceBatch there(batch, trainee.input, device);
    const at::Tensor input = RealValues(there.bytes, at::kFloat);
    loss += Loss(options, trainee.forward(weights, input, std::nullopt), there);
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

// The batches of each step in turn. A GPU learns from a batch much faster than a core varies its
// images, so for a GPU the threads draw the batches ahead.
class Feed {
 public:
  Feed(const Trainee& trainee, const FitOptions& options, int first_step)
      : trainee_(trainee), options_(options), next_(first_step * options.batches_per_step) {}

  std::vector<std::future<DeviceBatch>> NextStep() {
    const at::Device device(options_.device);
    const int count = options_.batches_per_step;
    while (std::ssize(ahead_) < count + options_.threads && next_ < options_.steps * count) {
      ahead_.push_back(std::async(device.is_cpu() ? std::launch::deferred : std::launch::async,
                                  [=, this, number = next_++] {
                                    UseOneThread();
                                    return DeviceBatch(options_.batch(number), trainee_.input,
                                                       device);
                                  }));
    }
    std::vector<std::future<DeviceBatch>> batches(count);
    for (std::future<DeviceBatch>& batch : batches) {
      batch = std::move(ahead_.front());
      ahead_.pop_front();
    }
    return batches;
  }

 private:
  const Trainee& trainee_;
  const FitOptions& options_;
  int next_;
  std::deque<std::future<DeviceBatch>> ahead_;
};

// Returns the mean loss of the step's batches.
absl::StatusOr<float> TakeStep(const Trainee& trainee, const FitOptions& options, int step,
                               std::vector<std::future<DeviceBatch>> batches,
                               Optimizer& optimizer) {
  const at::Device device(options.device);
  const int count = options.batches_per_step;
  std::vector<TorchTensors> weights(count);
  for (int i = 0; i < count; ++i) weights[i] = optimizer.ForBatch(i == 0);
  std::vector<float> losses(count);
  const auto learn = [&](int i) {
    UseOneThread();
    const DeviceBatch batch = batches[i].get();
    const at::Tensor input = RealValues(batch.bytes, StepPrecision(device));
    at::Generator dropout = at::globalContext().defaultGenerator(device).clone();
    dropout.set_current_seed(step * count + i);
    const at::Tensor loss =
        Loss(options, trainee.forward(weights[i], input, dropout), batch) / count;
    loss.backward();
    losses[i] = loss.item<float>();  // It waits for the GPU, so the batch can then be freed.
    return absl::OkStatus();
  };
  if (count > 1 && device.is_cpu()) {
    RETURN_IF_ERROR(ParallelFor(count, options.threads, learn));
  } else {
    for (int i = 0; i < count; ++i) RETURN_IF_ERROR(learn(i));
  }
  const float loss = std::reduce(losses.begin(), losses.end());
  if (!std::isfinite(loss)) {
    return Invalid("training diverged at step ", step, "; lower the learning rate");
  }
  optimizer.Step(weights);
  return loss;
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

absl::StatusOr<Weights> Fit(const Trainee& trainee, const Weights& start,
                            const FitOptions& options) {
  const at::Device device = UseDevice(options.device);
  ASSIGN_OR_RETURN(const Weights resumed, ResumeOr(start, options.checkpoint));
  TorchTensors state = ToTorch(resumed, device);
  Optimizer optimizer(trainee, options, state);

  absl::Time saved = absl::Now();
  const int first = state.at(kStep).item<int>();
  Feed feed(trainee, options, first);
  for (int step = first; step < options.steps; ++step) {
    ASSIGN_OR_RETURN(const float loss,
                     TakeStep(trainee, options, step, feed.NextStep(), optimizer));
    const auto snapshots_by = [&](int64_t done) {
      return done * options.snapshots / options.steps;
    };
    if (snapshots_by(step + 1) > snapshots_by(step)) TakeSnapshot(trainee, options, state);

    if (step + 1 == options.steps || absl::Now() - saved >= options.checkpoint_interval) {
      RETURN_IF_ERROR(WriteFile(options.checkpoint,
                                EncodeSafetensors(FromTorch(state), KernelPrecision::kSingle),
                                Durability::kSurvivesPowerCut));
      saved = absl::Now();
    }
    options.on_step(loss);
  }
  return FinalWeights(state);
}

absl::StatusOr<Weights> Fit(const Graph& graph, const Weights& start, const FitOptions& options) {
  Weights weights = start;
  Random random(0);
  const Graph whole = options.feature_weight > 0 ? WithFeatureGuess(graph, random, weights) : graph;
  const auto layer_of = [&](const std::string& tensor) {
    return std::ranges::find(graph.layers, tensor.substr(0, tensor.rfind('.')), &Layer::name);
  };
  const Trainee trainee{
      .input = graph.input,
      .forward =
          [&](const TorchTensors& tensors, const at::Tensor& input,
              const std::optional<at::Generator>& dropout) {
            const std::vector<at::Tensor> values = Forward(whole, tensors, input, dropout);
            return Outputs{values[graph.layers.size()], values.back()};
          },
      .rate_share =
          [&](const std::string& tensor) {
            return layer_of(tensor) - graph.layers.begin() < options.frozen_layers ? 0.0 : 1.0;
          }};
  ASSIGN_OR_RETURN(weights, Fit(trainee, weights, options));
  std::erase_if(weights,
                [&](const auto& entry) { return layer_of(entry.first) == graph.layers.end(); });
  return weights;
}

}  // namespace sonofold::nn
