#include "tools/commands/train/classifiers.h"

#include <opencv2/core.hpp>
#include <ranges>

#include "absl/strings/str_format.h"
#include "common/base/parallel.h"
#include "common/base/status.h"
#include "common/lesion/geometry/region.h"
#include "common/lesion/inference/crop.h"
#include "common/lesion/inference/inference.h"
#include "tools/commands/train/augment.h"
#include "tools/commands/train/bank.h"
#include "tools/commands/train/designs.h"
#include "tools/commands/train/recipe.h"
#include "tools/commands/train/validation.h"
#include "tools/support/dataset/truth.h"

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
  if (example.label == Label::kNormal || example.AwaitsMask()) return {};
  const cv::Mat truth = LargestLesion(example.scan.mask);
  const std::optional<Region> found = outlines.empty() ? std::nullopt : OutlineOf(truth, outlines);
  return {truth, found ? PaintRegions({&*found, 1}, truth.size()) : truth};
}

// The largest, because augmenting can mirror part of a second copy in.
cv::Mat CropLargest(const MaskedScan& scan, const CropStyle& style) {
  return MakeCrop(scan.grey, {{{}, scan.grey.size()}}, FindRegions(scan.mask).at(0), style);
}

// As much of the scan as a varied crop of its one lesion can show.
MaskedScan Surroundings(const MaskedScan& scan, double context) {
  const cv::Rect box = MarkedBox(scan.mask);
  const int reach = cvCeil(0.8 * context * std::max(box.width, box.height));
  const cv::Point middle = (box.tl() + box.br()) / 2;
  const cv::Rect window = cv::Rect(middle.x - reach, middle.y - reach, 2 * reach, 2 * reach) &
                          cv::Rect({}, scan.grey.size());
  return {scan.grey(window).clone(), scan.mask(window).clone()};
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

std::vector<LesionMasks> ChooseAllMasks(const Examples& examples, std::vector<cv::Mat> outlines) {
  outlines.resize(examples.all.size());
  return std::ranges::to<std::vector>(
      std::views::zip_transform(ChooseMasks, examples.all, outlines));
}

// The lesions that a network did not see.
struct HeldOut {
  std::vector<nn::Batch> crops;  // A batch of one for each.
  std::vector<std::string> sources;
};

HeldOut HeldOutLesions(const Run& run, const Examples& examples,
                       const std::vector<LesionMasks>& masks, Share share) {
  HeldOut lesions;
  for (const auto& [example, mask] : std::views::zip(examples.all, masks)) {
    if (mask.truth.empty() || !share.HoldsOut(example)) continue;
    const cv::Mat crop = CropLargest({example.scan.grey, mask.outline}, CropStyleOf(run.recipe));
    lesions.crops.push_back(
        {{crop.datastart, crop.dataend}, {example.label == Label::kMalignant ? 1.0F : 0.0F}});
    lesions.sources.push_back(example.source);
  }
  return lesions;
}

void SampleCrop(const Run& run, const model::v1::Augmentation& how, const Example& example,
                const LesionMasks& masks, Random& random, nn::Batch& batch) {
  const model::v1::ClassifierRecipe& recipe = run.recipe.classifier();
  MaskedScan plain{example.scan.grey, random.Chance(0.5) ? masks.truth : masks.outline};
  const CropStyle style = Vary(CropStyleOf(run.recipe), recipe.margin_step(), random);
  if (!style.published()) plain = Surroundings(plain, style.context);
  MaskedScan scan = Augment(plain, how, random);
  if (cv::hasNonZero(scan.mask) && random.Chance(how.misdraw_chance())) {
    scan.mask = Misdraw(FindRegions(scan.mask).at(0), scan.mask.size(), random);
  }
  if (!cv::hasNonZero(scan.mask)) scan = plain;  // The lesion was moved out.
  batch.inputs.append_range(BytesOf(CropLargest(scan, style)));
  batch.targets.push_back(style.published() ? static_cast<float>(example.label == Label::kMalignant)
                                            : Target(example, recipe.birads_share()));
}

Job DiagnosisJob(const Run& run, const std::vector<LesionMasks>& masks, const std::string& kind,
                 const model::v1::Schedule& schedule, Share share) {
  Job job{.name = absl::StrCat(kind, "-", share.index),
          .graph = ClassifierGraph(run.recipe),
          .task = nn::Task::kDiagnose,
          .schedule = schedule,
          .examples = share.TrainedOn(run.examples, schedule.source_repeats()),
          .sample = [&](int i, Random& random, nn::Batch& batch) {
            SampleCrop(run, schedule.augmentation(), run.examples.all[i], masks[i], random, batch);
          }};
  std::erase_if(job.examples, [&](int i) { return masks[i].truth.empty(); });
  return job;
}

// Scores the lesions, and reports the AUC of all and of each source.
std::vector<Scored> Validate(const std::string& title, const nn::Network& network,
                             const HeldOut& lesions, Progress& progress) {
  std::vector<Scored> all;
  std::map<std::string, std::vector<Scored>> by_source;
  for (const auto& [crop, source] : std::views::zip(lesions.crops, lesions.sources)) {
    all.push_back({MalignancyLogit(network, crop.inputs), crop.targets[0] == 1});
    by_source[source].push_back(all.back());
  }
  if (!HasBothKinds(all)) return all;
  std::string line =
      absl::StrFormat("%s: AUC %.4f on %d held-out lesions", title, Auc(all), all.size());
  for (const auto& [source, scores] : by_source) {
    if (by_source.size() == 1 || !HasBothKinds(scores)) continue;
    absl::StrAppendFormat(&line, "; %s %.4f on %d", source, Auc(scores), scores.size());
  }
  progress.Print(line);
  return all;
}

// Trains the teacher of one member, and has it fill that member's bank.
absl::StatusOr<Bank> TeachersBank(const Run& run, const std::vector<LesionMasks>& masks,
                                  Share share, const HeldOut& held_out, Progress& progress) {
  const model::v1::ClassifierRecipe& recipe = run.recipe.classifier();
  const model::v1::TeacherRecipe teaching = TeacherOf(recipe, share.index);
  Job job = DiagnosisJob(run, masks, "diagnoser", teaching.schedule(), share);
  job.validation = held_out.crops;
  ASSIGN_OR_RETURN(const TrainedTeacher teacher, TrainTeacher(run, teaching, job, progress));
  const auto network = nn::MakeTeacherNetwork(teacher.network, job.graph.input);
  Validate(job.name, *network, held_out, progress);
  Validate(job.name + kOnOtherSplits, *network,
           HeldOutLesions(run, run.unseen, ChooseAllMasks(run.unseen, {}), kNoOne), progress);
  return Bank::Fill(run, teaching, teacher,
                    DiagnosisJob(run, masks, "classifier-bank", recipe.member(), share),
                    std::max(1, run.threads / recipe.members()), progress);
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
  const std::vector<LesionMasks> masks = ChooseAllMasks(
      run.examples, CropStyleOf(run.recipe).published() ? std::vector<cv::Mat>() : outlines);
  const std::vector<int> wanted = run.Wanted("classifier", recipe.members());

  TrainedClassifiers trained{.graph = ClassifierGraph(run.recipe),
                             .weights = std::vector<nn::Weights>(recipe.members())};
  std::vector<std::vector<Scored>> logits(wanted.size());
  const bool taught = recipe.has_teacher() && !run.Keeps("classifier");
  const int teaching = recipe.teacher().schedule().steps() + Bank::FileCount(recipe.teacher());
  Progress progress("classifiers", std::ssize(wanted) * (teaching + recipe.member().steps()));
  RETURN_IF_ERROR(ParallelFor(static_cast<int>(wanted.size()), run.threads, [&](int turn) {
    const Share share{wanted[turn],
                      recipe.members() > 1 ? recipe.members() : run.recipe.segmenter().folds()};
    Job job = DiagnosisJob(run, masks, "classifier", recipe.member(), share);
    const HeldOut held_out = HeldOutLesions(run, run.examples, masks, share);
    job.validation = held_out.crops;
    if (!run.inherited.classifiers.empty()) job.start = &run.inherited.classifiers[share.index];
    job.keep = run.Keeps("classifier");
    Bank bank;
    if (taught) {
      ASSIGN_OR_RETURN(bank, TeachersBank(run, masks, share, held_out, progress));
      bank.Teach(run, share, job);
    }
    nn::Weights& weights = trained.weights[share.index];
    ASSIGN_OR_RETURN(weights, Train(run, job, progress));
    logits[turn] =
        Validate(job.name, *MakeTrainedNetwork(run, job.graph, weights), held_out, progress);
    return absl::OkStatus();
  }));
  for (const std::vector<Scored>& held_out : logits) {
    trained.logits.append_range(held_out);
  }
  return trained;
}

}  // namespace sonofold
