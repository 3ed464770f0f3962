#include "tools/train/classifiers.h"

#include <opencv2/core.hpp>

#include "absl/strings/str_format.h"
#include "common/base/parallel.h"
#include "common/base/status.h"
#include "common/lesion/crop.h"
#include "common/lesion/region.h"
#include "common/nn/graph/mobilenet.h"
#include "common/nn/torch/torch_network.h"
#include "tools/train/augment.h"

namespace sonofold {
namespace {

// An outline that overlaps the lesion less than this is of something else.
constexpr double kMinOutlineDice = 0.4;
constexpr double kContextJitter = 1.15;
constexpr float kLabelSmoothing = 0.03F;

// Two masks of an example's largest lesion.
struct LesionMasks {
  cv::Mat truth;
  cv::Mat outline;  // The true mask again, if the fold missed the lesion.
};

LesionMasks ChooseMasks(const Example& example, const cv::Mat& outlines) {
  if (example.label == Label::kNormal) return {};
  const cv::Size size = example.scan.mask.size();
  const cv::Mat truth = PaintRegions({FindRegions(example.scan.mask).data(), 1}, size);
  if (outlines.empty()) return {truth, truth};
  for (const Region& region : FindRegions(outlines)) {
    const cv::Mat outline = PaintRegions({&region, 1}, size);
    if (Dice(truth, outline) >= kMinOutlineDice) return {truth, outline};
  }
  return {truth, truth};
}

// The largest, because augmenting can mirror part of a second copy in.
cv::Mat CropLargest(const MaskedScan& scan, int side, double context) {
  return MakeCrop(scan.grey, {{{}, scan.grey.size()}}, FindRegions(scan.mask).at(0), side, context);
}

Job DiagnosisJob(const Run& run, const nn::Graph& graph, const std::vector<LesionMasks>& masks,
                 Share share) {
  const model::v1::ClassifierRecipe& recipe = run.recipe.classifier();
  Job job{.name = absl::StrCat("classifier-", share.index),
          .graph = graph,
          .task = nn::Task::kDiagnose,
          .schedule = recipe.member()};
  for (int i = 0; i < std::ssize(masks); ++i) {
    if (!masks[i].truth.empty() && !share.HoldsOut(run.examples.all[i])) job.examples.push_back(i);
  }
  job.sample = [&](int index, Random& random, nn::Batch& batch) {
    const Example& example = run.examples.all[index];
    const MaskedScan plain{example.scan.grey,
                           random.Chance(0.5) ? masks[index].truth : masks[index].outline};
    const double context =
        std::max(1.0, recipe.context() * random.LogUniform(1 / kContextJitter, kContextJitter));
    MaskedScan scan = Augment(plain, recipe.member().augmentation(), random);
    if (!cv::hasNonZero(scan.mask)) scan = plain;  // The lesion was moved out.
    const cv::Mat crop = CropLargest(scan, recipe.member().side(), context);
    batch.inputs.insert(batch.inputs.end(), crop.datastart, crop.dataend);
    batch.targets.push_back(example.label == Label::kMalignant ? 1 - kLabelSmoothing
                                                               : kLabelSmoothing);
  };
  return job;
}

std::vector<Scored> HeldOutLogits(const Run& run, const nn::Network& network,
                                  const std::vector<LesionMasks>& masks, Share share) {
  const model::v1::ClassifierRecipe& recipe = run.recipe.classifier();
  std::vector<Scored> logits;
  for (size_t i = 0; i < masks.size(); ++i) {
    const Example& example = run.examples.all[i];
    if (masks[i].truth.empty() || !share.HoldsOut(example)) continue;
    const cv::Mat crop = CropLargest({example.scan.grey, masks[i].outline}, recipe.member().side(),
                                     recipe.context());
    logits.push_back({MalignancyLogit(network, BytesOf(crop)), example.label == Label::kMalignant});
  }
  return logits;
}

}  // namespace

absl::StatusOr<TrainedClassifiers> TrainClassifiers(const Run& run,
                                                    const std::vector<cv::Mat>& outlines) {
  const model::v1::ClassifierRecipe& recipe = run.recipe.classifier();
  std::vector<LesionMasks> masks;
  std::ranges::transform(run.examples.all, outlines, std::back_inserter(masks), ChooseMasks);
  const std::vector<int> wanted = run.Wanted("classifier", recipe.members());

  TrainedClassifiers trained{
      .graph = nn::MobileClassifier(recipe.member().side(), run.recipe.width()),
      .weights = std::vector<nn::Weights>(recipe.members())};
  std::vector<std::vector<Scored>> logits(wanted.size());
  Progress progress("classifiers", std::ssize(wanted) * recipe.member().steps());
  RETURN_IF_ERROR(ParallelFor(static_cast<int>(wanted.size()), run.threads, [&](int turn) {
    const Share share{wanted[turn], recipe.members()};
    const Job job = DiagnosisJob(run, trained.graph, masks, share);
    nn::Weights& weights = trained.weights[share.index];
    ASSIGN_OR_RETURN(weights, Train(run, job, progress));
    logits[turn] = HeldOutLogits(run, *nn::MakeTorchNetwork(job.graph, weights), masks, share);
    if (HasBothKinds(logits[turn])) {
      progress.Print(absl::StrFormat("%s: AUC %.4f on %d held-out lesions", job.name,
                                     Auc(logits[turn]), logits[turn].size()));
    }
    return absl::OkStatus();
  }));
  for (const std::vector<Scored>& held_out : logits) {
    trained.logits.insert(trained.logits.end(), held_out.begin(), held_out.end());
  }
  return trained;
}

}  // namespace sonofold
