#include "tools/commands/train/job.h"

#include <algorithm>
#include <opencv2/core.hpp>
#include <ranges>

#include "absl/strings/str_format.h"
#include "common/base/sha256.h"
#include "common/base/status.h"
#include "common/lesion/inference/inference.h"
#include "common/nn/graph/mobilenet.h"
#include "common/nn/graph/safetensors.h"
#include "common/nn/torch/torch_network.h"
#include "tools/commands/train/recipe.h"

namespace sonofold {
namespace {

constexpr int kCalibrationImages = 128;

absl::StatusOr<nn::Weights> StartingWeights(const Run& run, const Job& job) {
  if (job.start != nullptr) return *job.start;
  if (job.schedule.steps() == 0) return Invalid(job.name, " has no steps, and nothing to keep");
  Random random(run.seed, job.name + " weights");
  ASSIGN_OR_RETURN(nn::Weights weights, nn::RandomWeights(job.graph, random, job.random_start));
  if (!nn::IsQuantizable(job.graph)) return weights;  // A published network starts as published.
  // Starting undecided spares the encoder large, meaningless gradients.
  for (float& value : weights.at(job.graph.layers.back().name + nn::kKernel).values) value *= 0.1F;
  if (job.task == nn::Task::kOutline) {
    weights.at(job.graph.layers.back().name + nn::kBias).values = {-2};  // Most pixels are clear.
  }
  if (!run.pretrained.empty()) {
    RETURN_IF_ERROR(About("--pretrained", nn::ImportImageNet(job.graph, run.pretrained, weights)));
  }
  return weights;
}

nn::Descent DescentOf(model::v1::Optimizer optimizer) {
  if (optimizer == model::v1::OPTIMIZER_RMSPROP) return nn::Descent::kRmsProp;
  return optimizer == model::v1::OPTIMIZER_SGD ? nn::Descent::kSgd : nn::Descent::kAdamW;
}

template <typename Value>
std::string_view AsText(const std::vector<Value>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

double EntropyWeight(model::v1::Loss loss) {
  if (loss == model::v1::LOSS_DICE) return 0;
  return loss == model::v1::LOSS_SQUARED_DICE ? 2 : 1;
}

}  // namespace

std::vector<int> Run::Wanted(const std::string& kind, int count) const {
  std::vector<int> wanted;
  for (int i = 0; i < count; ++i) {
    if (only.empty() || std::ranges::contains(only, absl::StrCat(kind, "-", i))) {
      wanted.push_back(i);
    }
  }
  return wanted;
}

bool Run::Keeps(const std::string& kind) const { return std::ranges::contains(kept, kind); }

std::vector<int> Share::TrainedOn(const Examples& examples, int repeats) const {
  const auto is_taken = [&](const Example& one) { return !HoldsOut(one) && !one.AwaitsMask(); };
  std::map<std::string, int> lesions;
  int most = 0;
  for (const Example& example : examples.all | std::views::filter(is_taken)) {
    if (example.label != Label::kNormal) most = std::max(most, ++lesions[example.source]);
  }
  std::vector<int> epoch;
  for (const auto& [i, example] : std::views::enumerate(examples.all)) {
    if (!is_taken(example)) continue;
    const int wanted = example.label == Label::kNormal ? 1 : most / lesions[example.source];
    epoch.insert(epoch.end(), std::clamp(repeats, 1, wanted), static_cast<int>(i));
  }
  return epoch;
}

std::vector<int> Order(const Run& run, const Job& job, int64_t first, int count) {
  std::vector<int> order;
  std::vector<int> shuffled;
  for (int64_t i = first; i < first + count; ++i) {
    const auto [epoch, place] = std::div(i, std::ssize(job.examples));
    if (shuffled.empty() || place == 0) {
      shuffled = job.examples;
      std::ranges::shuffle(shuffled, Random(run.seed, job.name + " order", epoch).engine());
    }
    order.push_back(shuffled[place]);
  }
  return order;
}

nn::Batch Draw(const Run& run, const Job& job, int64_t first, int count) {
  cv::ipp::setUseIPP(false);  // Of this thread. See WorkerPool::Work.
  nn::Batch batch;
  for (const auto& [i, example] : std::views::enumerate(Order(run, job, first, count))) {
    Random random(run.seed, job.name + " sample", first + i);
    job.sample(example, random, batch);
    if (i == 0) batch.ReserveFor(count);
  }
  return batch;
}

std::string Fingerprint(const Run& run, const Job& job, std::string_view settings) {
  const nn::Batch opening = Draw(run, job, 0, 32);
  return Sha256(absl::StrCat(run.examples.digest, Sha256(settings), job.feature_weight,
                             AsText(opening.inputs), AsText(opening.targets),
                             AsText(opening.logits)))
      .substr(0, 12);
}

void AddOutlineSample(const cv::Mat& input, const cv::Mat& mask, nn::Batch& batch) {
  batch.inputs.insert(batch.inputs.end(), input.datastart, input.dataend);
  cv::Mat1f covered;
  mask.convertTo(covered, CV_32F, 1.0 / 255);
  batch.targets.append_range(std::span(covered[0], covered.total()));
}

absl::StatusOr<nn::FitOptions> PlanFit(const Run& run, const Job& job, const nn::Weights& start,
                                       Progress& progress) {
  if (job.examples.empty()) return Invalid("no images are left for ", job.name, " to learn from");
  const model::v1::Schedule& schedule = job.schedule;
  const std::string fingerprint = Fingerprint(
      run, job, RecipeText(schedule) + nn::EncodeSafetensors(start, nn::KernelPrecision::kSingle));
  nn::FitOptions options{
      .task = job.task,
      .steps = schedule.steps(),
      .descent = DescentOf(schedule.optimizer()),
      .learning_rate = schedule.learning_rate(),
      .momentum = schedule.momentum(),
      .decay_power = schedule.decay_power(),
      .weight_decay = schedule.weight_decay(),
      .frozen_layers = schedule.frozen_layers(),
      .normal_leniency = schedule.normal_leniency(),
      .entropy_weight = EntropyWeight(schedule.loss()),
      .dice_weight = schedule.loss() == model::v1::LOSS_CROSS_ENTROPY ? 0.0 : 1.0,
      .squared_dice = schedule.loss() == model::v1::LOSS_SQUARED_DICE,
      .feature_weight = job.feature_weight,
      .max_gradient_norm = schedule.max_gradient_norm(),
      .device = run.device,
      .batches_per_step = std::max(1, schedule.batches_per_step()),
      .threads = run.threads,
      .snapshots = job.validation.empty() ? 0 : schedule.snapshots(),
      .validation = job.validation,
      .checkpoint = run.checkpoints / absl::StrCat(job.name, "-", fingerprint, ".safetensors"),
      .batch = [&, size = schedule.batch()](
                   int number) { return Draw(run, job, int64_t{number} * size, size); },
      .on_step =
          [&, recent = 0.0F](float loss) mutable {
            recent = recent == 0 ? loss : std::lerp(recent, loss, 0.05F);
            progress.Advance(absl::StrFormat("%s loss %.3f", job.name, recent));
          }};
  ASSIGN_OR_RETURN(const int done, nn::StepsDone(options.checkpoint));
  if (done > 0) progress.Print(absl::StrCat(job.name, ": resuming after step ", done));
  progress.Skip(done);
  return options;
}

std::unique_ptr<nn::Network> MakeTrainedNetwork(const Run& run, const nn::Graph& graph,
                                                const nn::Weights& weights) {
  // Each new thread takes seconds to start a MobileNet on a GPU, and only one does so at a time.
  return nn::MakeTorchNetworkOn(nn::IsQuantizable(graph) ? "cpu" : run.device, graph, weights);
}

absl::StatusOr<nn::Weights> Train(const Run& run, const Job& job, Progress& progress) {
  if (job.keep) return *job.start;
  ASSIGN_OR_RETURN(const nn::Weights start, StartingWeights(run, job));
  ASSIGN_OR_RETURN(const nn::FitOptions options, PlanFit(run, job, start, progress));
  ASSIGN_OR_RETURN(nn::Weights weights, About(job.name, nn::Fit(job.graph, start, options)));
  if (nn::IsQuantizable(job.graph)) {
    nn::Calibrate(job.graph, Draw(run, job, 0, kCalibrationImages).inputs, weights);
  }
  return weights;
}

}  // namespace sonofold
