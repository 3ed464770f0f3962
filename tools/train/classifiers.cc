#include "tools/train/classifiers.h"

#include <opencv2/core.hpp>

#include "absl/strings/str_format.h"
#include "common/base/parallel.h"
#include "common/base/status.h"
#include "common/lesion/crop.h"
#include "common/lesion/region.h"
#include "common/nn/torch/torch_network.h"
#include "tools/dataset/truth.h"
#include "tools/train/augment.h"
#include "tools/train/designs.h"

namespace sonofold {
namespace {

constexpr double kContextJitter = 1.15;
constexpr double kLabelSmoothing = 0.03;

// Two masks of an example's largest lesion.
struct LesionMasks {
  cv::Mat truth;
  cv::Mat outline;  // The true mask again, if the fold missed the lesion.
};

LesionMasks ChooseMasks(const Example& example, const cv::Mat& outlines) {
  if (example.label == Label::kNormal) return {};
  const cv::Mat truth = LargestLesion(example.scan.mask);
  const std::optional<Region> found = outlines.empty() ? std::nullopt : OutlineOf(truth, outlines);
  return {truth, found ? PaintRegions({&*found, 1}, truth.size()) : truth};
}

// The largest, because augmenting can mirror part of a second copy in.
cv::Mat CropLargest(const MaskedScan& scan, const CropStyle& style) {
  return MakeCrop(scan.grey, {{{}, scan.grey.size()}}, FindRegions(scan.mask).at(0), style);
}

CropStyle Vary(CropStyle style, double margin_step, Random& random) {
  if (style.published()) {
    style.margin += random.Between(-1, 1) * margin_step;
  } else {
    style.context =
        std::max(1.0, style.context * random.LogUniform(1 / kContextJitter, kContextJitter));
  }
  return style;
}

// By BI-RADS category. Those that say nothing of how a lesion looks have no value.
const std::map<std::string, std::optional<double>> kSuspicion = {
    {"", {}},   {"0", {}},   {"1", {}},   {"2", 0}, {"3", 0.15}, {"4a", 0.4},
    {"4", 0.6}, {"4b", 0.6}, {"4c", 0.8}, {"5", 1}, {"6", {}}};

float Target(const Example& example, double birads_share) {
  const double label = example.label == Label::kMalignant ? 1 - kLabelSmoothing : kLabelSmoothing;
  const double suspicion = birads_share > 0 ? kSuspicion.at(example.birads).value_or(label) : label;
  return static_cast<float>(std::lerp(label, suspicion, birads_share));
}

// A batch of one for each lesion that `share` holds out.
std::vector<nn::Batch> HeldOutCrops(const Run& run, const std::vector<LesionMasks>& masks,
                                    Share share) {
  std::vector<nn::Batch> crops;
  for (size_t i = 0; i < masks.size(); ++i) {
    const Example& example = run.examples.all[i];
    if (masks[i].truth.empty() || !share.HoldsOut(example)) continue;
    const cv::Mat crop =
        CropLargest({example.scan.grey, masks[i].outline}, CropStyleOf(run.recipe));
    crops.push_back(
        {{crop.datastart, crop.dataend}, {example.label == Label::kMalignant ? 1.0F : 0.0F}});
  }
  return crops;
}

Job DiagnosisJob(const Run& run, const std::vector<LesionMasks>& masks, Share share) {
  const model::v1::ClassifierRecipe& recipe = run.recipe.classifier();
  Job job{.name = absl::StrCat("classifier-", share.index),
          .graph = ClassifierGraph(run.recipe),
          .task = nn::Task::kDiagnose,
          .schedule = recipe.member(),
          .validation = HeldOutCrops(run, masks, share)};
  if (!run.inherited.classifiers.empty()) job.start = &run.inherited.classifiers[share.index];
  for (int i = 0; i < std::ssize(masks); ++i) {
    if (!masks[i].truth.empty() && !share.HoldsOut(run.examples.all[i])) job.examples.push_back(i);
  }
  job.sample = [&](int index, Random& random, nn::Batch& batch) {
    const Example& example = run.examples.all[index];
    const MaskedScan plain{example.scan.grey,
                           random.Chance(0.5) ? masks[index].truth : masks[index].outline};
    const CropStyle style = Vary(CropStyleOf(run.recipe), recipe.margin_step(), random);
    MaskedScan scan = Augment(plain, recipe.member().augmentation(), random);
    if (!cv::hasNonZero(scan.mask)) scan = plain;  // The lesion was moved out.
    const cv::Mat crop = CropLargest(scan, style);
    batch.inputs.insert(batch.inputs.end(), crop.datastart, crop.dataend);
    batch.targets.push_back(style.published()
                                ? static_cast<float>(example.label == Label::kMalignant)
                                : Target(example, recipe.birads_share()));
  };
  return job;
}

}  // namespace

absl::Status CheckCategories(const std::vector<Case>& cases) {
  for (const Case& entry : cases) {
    if (kSuspicion.contains(entry.notes.at(kBirads))) continue;
    return Invalid(entry.place, ": birads is '", entry.notes.at(kBirads),
                   "'; it must be 0 to 6, 4a to 4c, or empty");
  }
  return absl::OkStatus();
}

absl::StatusOr<TrainedClassifiers> TrainClassifiers(const Run& run,
                                                    const std::vector<cv::Mat>& outlines) {
  const model::v1::ClassifierRecipe& recipe = run.recipe.classifier();
  std::vector<LesionMasks> masks;
  const bool true_masks_only = CropStyleOf(run.recipe).published();
  std::ranges::transform(run.examples.all,
                         true_masks_only ? std::vector<cv::Mat>(outlines.size()) : outlines,
                         std::back_inserter(masks), ChooseMasks);
  const std::vector<int> wanted = run.Wanted("classifier", recipe.members());

  TrainedClassifiers trained{.graph = ClassifierGraph(run.recipe),
                             .weights = std::vector<nn::Weights>(recipe.members())};
  std::vector<std::vector<Scored>> logits(wanted.size());
  Progress progress("classifiers", std::ssize(wanted) * recipe.member().steps());
  RETURN_IF_ERROR(ParallelFor(static_cast<int>(wanted.size()), run.threads, [&](int turn) {
    const Share share{wanted[turn],
                      recipe.members() > 1 ? recipe.members() : run.recipe.segmenter().folds()};
    const Job job = DiagnosisJob(run, masks, share);
    nn::Weights& weights = trained.weights[share.index];
    ASSIGN_OR_RETURN(weights, Train(run, job, progress));
    const auto network = nn::MakeTorchNetwork(job.graph, weights);
    for (const nn::Batch& crop : job.validation) {
      logits[turn].push_back({MalignancyLogit(*network, crop.inputs), crop.targets[0] == 1});
    }
    if (HasBothKinds(logits[turn])) {
      progress.Print(absl::StrFormat("%s: AUC %.4f on %d held-out lesions", job.name,
                                     Auc(logits[turn]), logits[turn].size()));
    }
    return absl::OkStatus();
  }));
  for (const std::vector<Scored>& held_out : logits) {
    trained.logits.append_range(held_out);
  }
  return trained;
}

}  // namespace sonofold
