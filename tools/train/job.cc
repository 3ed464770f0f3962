#include "tools/train/job.h"

#include <algorithm>
#include <opencv2/core.hpp>
#include <ranges>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/base/sha256.h"
#include "common/base/status.h"
#include "common/lesion/inference.h"
#include "common/nn/graph/mobilenet.h"
#include "common/nn/graph/safetensors.h"
#include "common/nn/torch/torch_network.h"
#include "tools/train/recipe.h"

namespace sonofold {
namespace {

constexpr int kCalibrationImages = 128;

// The job's examples, with those of the smaller sources' lesions repeated.
std::vector<int> Epoch(const Run& run, const Job& job) {
  std::map<std::string, int> lesions;
  for (const int i : job.examples) {
    lesions[run.examples.all[i].source] += run.examples.all[i].label == Label::kNormal ? 0 : 1;
  }
  const int most = std::ranges::max(std::views::values(lesions));
  std::vector<int> epoch;
  for (const int i : job.examples) {
    const Example& example = run.examples.all[i];
    const int wanted = example.label == Label::kNormal ? 1 : most / lesions[example.source];
    epoch.insert(epoch.end(), std::clamp(job.schedule.source_repeats(), 1, wanted), i);
  }
  return epoch;
}

// Draws images `first` to `first + count` of the job's endless sequence of shuffled epochs.
nn::Batch Draw(const Run& run, const Job& job, int64_t first, int count) {
  nn::Batch batch;
  const std::vector<int> examples = Epoch(run, job);
  std::vector<int> order;
  for (int64_t i = first; i < first + count; ++i) {
    const auto [epoch, place] = std::div(i, std::ssize(examples));
    if (order.empty() || place == 0) {
      order = examples;
      std::ranges::shuffle(order, Random(run.seed, job.name + " order", epoch).engine());
    }
    Random random(run.seed, job.name + " sample", i);
    job.sample(order[place], random, batch);
  }
  return batch;
}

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

std::filesystem::path CheckpointPath(const Run& run, const Job& job, const nn::Weights& start) {
  // The first epoch's opening stands for every setting that shapes a sample.
  const nn::Batch opening = Draw(run, job, 0, 32);
  const std::string digest =
      Sha256(absl::StrCat(run.examples.digest, RecipeText(job.schedule),
                          nn::EncodeSafetensors(start, nn::KernelPrecision::kSingle),
                          std::string(opening.inputs.begin(), opening.inputs.end()),
                          absl::StrJoin(opening.targets, " ")));
  return run.checkpoints / absl::StrCat(job.name, "-", digest.substr(0, 12), ".safetensors");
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

std::vector<int> Share::TrainedOn(const Examples& examples) const {
  std::vector<int> indices;
  for (const auto& [i, example] : std::views::enumerate(examples.all)) {
    if (!HoldsOut(example)) indices.push_back(static_cast<int>(i));
  }
  return indices;
}

void AddOutlineSample(const cv::Mat& input, const cv::Mat& mask, nn::Batch& batch) {
  batch.inputs.insert(batch.inputs.end(), input.datastart, input.dataend);
  for (const float covered : BytesOf(mask)) batch.targets.push_back(covered / 255);
}

absl::StatusOr<nn::Weights> Train(const Run& run, const Job& job, Progress& progress) {
  cv::ipp::setUseIPP(false);  // Of this thread. See WorkerPool::Work.
  if (job.examples.empty()) return Invalid("no images are left for ", job.name, " to learn from");
  ASSIGN_OR_RETURN(const nn::Weights start, StartingWeights(run, job));
  const int batch = job.schedule.batch();
  float recent_loss = 0;
  const nn::FitOptions options{
      .task = job.task,
      .steps = job.schedule.steps(),
      .descent = DescentOf(job.schedule.optimizer()),
      .learning_rate = job.schedule.learning_rate(),
      .momentum = job.schedule.momentum(),
      .decay_power = job.schedule.decay_power(),
      .weight_decay = job.schedule.weight_decay(),
      .frozen_layers = job.schedule.frozen_layers(),
      .normal_leniency = job.schedule.normal_leniency(),
      .entropy_weight = job.schedule.loss() == model::v1::LOSS_DICE ? 0.0 : 1.0,
      .dice_weight = job.schedule.loss() == model::v1::LOSS_CROSS_ENTROPY ? 0.0 : 1.0,
      .device = run.device,
      .snapshots = job.validation.empty() ? 0 : job.schedule.snapshots(),
      .validation = job.validation,
      .checkpoint = CheckpointPath(run, job, start),
      .batch = [&](int step) { return Draw(run, job, int64_t{step} * batch, batch); },
      .on_step =
          [&](float loss) {
            recent_loss = recent_loss == 0 ? loss : std::lerp(recent_loss, loss, 0.05F);
            progress.Advance(absl::StrFormat("%s loss %.3f", job.name, recent_loss));
          }};
  ASSIGN_OR_RETURN(const int done, nn::StepsDone(options.checkpoint));
  if (done > 0) progress.Print(absl::StrCat(job.name, ": resuming after step ", done));
  progress.Skip(done);
  ASSIGN_OR_RETURN(nn::Weights weights, About(job.name, nn::Fit(job.graph, start, options)));
  if (nn::IsQuantizable(job.graph)) {
    nn::Calibrate(job.graph, Draw(run, job, 0, kCalibrationImages).inputs, weights);
  }
  return weights;
}

}  // namespace sonofold
