#include "tools/commands/train/folds.h"

#include <opencv2/core.hpp>
#include <ranges>
#include <set>

#include "common/base/parallel.h"
#include "common/base/status.h"
#include "common/imaging/network_input.h"
#include "common/lesion/geometry/region.h"
#include "common/lesion/geometry/vote.h"
#include "common/lesion/inference/inference.h"
#include "tools/commands/train/augment.h"
#include "tools/commands/train/bank.h"
#include "tools/commands/train/designs.h"
#include "tools/commands/train/framing.h"
#include "tools/commands/train/recipe.h"
#include "tools/commands/train/validation.h"

namespace sonofold {
namespace {

// What the services would answer if `network` were the only fold.
cv::Mat Outline(const Run& run, const nn::Network& network, int index, int side,
                const cv::Mat& grey) {
  const model::v1::SegmenterRecipe& recipe = run.recipe.segmenter();
  const Transform view = WholeView(run, grey, side);
  const cv::Mat marked = MarkLesions(network, BytesOf(MakeNetworkInput(grey, view, side)), index,
                                     recipe.mirror_odd_folds());
  const cv::Mat elected = Elect(Tally({&marked, 1}, view).VoteMap(), kDefaultVoteThreshold, 1);
  return PaintRegions(RegionsIn(elected, {view.source}, recipe.min_lesion_share()), grey.size());
}

// The networks of `stages[0]` that are wanted, or from which a wanted one descends.
std::vector<int> Needed(const Run& run, std::span<const model::v1::SharedStage> stages) {
  std::set<int> needed;
  const auto need = [&](const std::string& kind, int count) {
    for (const int i : run.Wanted(kind, count)) needed.insert(i % stages[0].networks());
  };
  for (const model::v1::SharedStage& stage : stages.first(stages.size() - 1)) {
    need(stage.name(), stage.networks());
  }
  need("fold", VoterCount(run.recipe.segmenter()));
  if (!run.Keeps("point")) need("point", run.recipe.point_network().members());
  return {needed.begin(), needed.end()};
}

// Network i continues from start i modulo their number.
absl::StatusOr<TrainedFolds> TrainStage(const Run& run, const model::v1::SharedStage& stage,
                                        const std::vector<int>& wanted,
                                        const std::vector<nn::Weights>& starts,
                                        const std::optional<Bank>& bank) {
  const model::v1::Schedule& schedule = stage.schedule();
  TrainedFolds trained{.graph = FoldGraph(run.recipe, schedule.side()),
                       .weights = std::vector<nn::Weights>(stage.networks()),
                       .outlines = std::vector<cv::Mat>(run.examples.all.size())};
  const bool taught = run.recipe.segmenter().has_teacher();
  Progress progress(stage.name(), std::ssize(wanted) * schedule.steps());
  RETURN_IF_ERROR(ParallelFor(static_cast<int>(wanted.size()), run.threads, [&](int turn) {
    const int index = wanted[turn];
    // A student can hold out only what its teacher did.
    const Share share =
        taught && stage.name() != "fold" ? TeachersShare(run) : Share{index, stage.networks()};
    Job job = FoldJob(run, absl::StrCat(stage.name(), "-", index), schedule, share);
    if (!starts.empty()) job.start = &starts[index % starts.size()];
    job.keep = run.Keeps("fold");
    if (bank) bank->Teach(run, share, job);
    ASSIGN_OR_RETURN(trained.weights[index], Train(run, job, progress));
    std::vector<cv::Mat> unused(trained.outlines.size());
    return ValidateFold(run, job.name + (taught && share.index > 0 ? kSeenByTeacher : ""),
                        *MakeTrainedNetwork(run, job.graph, trained.weights[index]),
                        schedule.side(), run.examples, share,
                        share.index == index ? trained.outlines : unused, progress);
  }));
  Validation all;
  for (const auto& [example, outline] : std::views::zip(run.examples.all, trained.outlines)) {
    if (!outline.empty() && (!taught || example.fold == 0)) {
      all.Add(example, example.scan.mask, outline);
    }
  }
  trained.dice = all.MeanDice();
  return trained;
}

}  // namespace

Share TeachersShare(const Run& run) { return {0, run.recipe.segmenter().folds()}; }

Transform WholeView(const Run& run, const cv::Mat& grey, int side) {
  return FitToSquare({{{}, grey.size()}}, side, run.recipe.segmenter().max_stretch());
}

Job FoldJob(const Run& run, std::string name, const model::v1::Schedule& schedule, Share share) {
  Job job{.name = std::move(name),
          .graph = FoldGraph(run.recipe, schedule.side()),
          .task = nn::Task::kOutline,
          .schedule = schedule,
          .random_start = FoldStart(run.recipe),
          .examples = share.TrainedOn(run.examples, schedule.source_repeats())};
  job.sample = [&run, schedule, among = job.examples](int example, Random& random,
                                                      nn::Batch& batch) {
    const model::v1::Augmentation& how = schedule.augmentation();
    MaskedScan scan = Augment(run.examples.all[example].scan, how, random);
    if (random.Chance(how.join_chance())) {
      const int other = run.examples.Companion(example, among, random);
      scan = SideBySide(scan, Augment(run.examples.all[other].scan, how, random), random);
    }
    const Transform view = WholeView(run, scan.grey, schedule.side());
    AddOutlineSample(MakeNetworkInput(scan.grey, view, schedule.side()),
                     MakeNetworkMask(scan.mask, view, schedule.side()), batch);
  };
  return job;
}

absl::Status ValidateFold(const Run& run, const std::string& title, const nn::Network& network,
                          int side, const Examples& examples, Share share,
                          std::vector<cv::Mat>& outlines, Progress& progress) {
  Validation validation;
  RETURN_IF_ERROR(ParallelFor(static_cast<int>(examples.all.size()), run.threads, [&](int i) {
    const Example& example = examples.all[i];
    if (!share.HoldsOut(example)) return absl::OkStatus();
    outlines[i] = Outline(run, network, share.index, side, example.scan.grey);
    validation.Add(example, example.scan.mask, outlines[i]);
    return absl::OkStatus();
  }));
  validation.Print(title, progress);
  return absl::OkStatus();
}

bool TrainsFolds(const Run& run) {
  return !run.Keeps("fold") && !Needed(run, SegmenterStages(run.recipe.segmenter())).empty();
}

absl::StatusOr<TrainedFolds> TrainFolds(const Run& run,
                                        const std::optional<TrainedTeacher>& teacher) {
  const model::v1::SegmenterRecipe& recipe = run.recipe.segmenter();
  const std::vector<model::v1::SharedStage> stages = SegmenterStages(recipe);
  TrainedFolds trained{.weights = run.inherited.folds};
  if (run.Keeps("fold")) {
    const auto all = std::ranges::to<std::vector>(std::views::iota(0, VoterCount(recipe)));
    ASSIGN_OR_RETURN(trained, TrainStage(run, stages.back(), all, trained.weights, std::nullopt));
    trained.weights.resize(all.size());
    return trained;
  }
  std::optional<Bank> bank;
  if (teacher && TrainsFolds(run)) {
    Progress progress("the folds' bank", Bank::FileCount(recipe.teacher()));
    ASSIGN_OR_RETURN(bank, Bank::Fill(run, recipe.teacher(), *teacher,
                                      FoldJob(run, "fold-bank", recipe.fold(), kEveryone),
                                      run.threads, progress));
  }
  for (size_t i = 0; i < stages.size(); ++i) {
    const std::vector<int> needed = Needed(run, std::span(stages).subspan(i));
    ASSIGN_OR_RETURN(trained, TrainStage(run, stages[i], needed, trained.weights, bank));
  }
  trained.weights.resize(VoterCount(recipe));
  return trained;
}

}  // namespace sonofold
