#include "tools/train/folds.h"

#include <opencv2/core.hpp>
#include <ranges>
#include <set>

#include "common/base/parallel.h"
#include "common/base/status.h"
#include "common/imaging/network_input.h"
#include "common/lesion/inference.h"
#include "common/lesion/region.h"
#include "common/lesion/vote.h"
#include "common/nn/torch/torch_network.h"
#include "tools/train/augment.h"
#include "tools/train/designs.h"
#include "tools/train/recipe.h"
#include "tools/train/validation.h"

namespace sonofold {
namespace {

Transform View(const Run& run, const cv::Mat& grey, int side) {
  return FitToSquare({{{}, grey.size()}}, side, run.recipe.segmenter().max_stretch());
}

Job OutlineJob(const Run& run, std::string name, const model::v1::Schedule& schedule, Share share) {
  Job job{.name = std::move(name),
          .graph = FoldGraph(run.recipe, schedule.side()),
          .task = nn::Task::kOutline,
          .schedule = schedule,
          .random_start = FoldStart(run.recipe),
          .examples = share.TrainedOn(run.examples)};
  job.sample = [&run, &schedule](int example, Random& random, nn::Batch& batch) {
    const MaskedScan scan =
        Augment(run.examples.all[example].scan, schedule.augmentation(), random);
    const Transform view = View(run, scan.grey, schedule.side());
    AddOutlineSample(MakeNetworkInput(scan.grey, view, schedule.side()),
                     MakeNetworkMask(scan.mask, view, schedule.side()), batch);
  };
  return job;
}

// What the services would answer if `network` were the only fold.
cv::Mat Outline(const Run& run, const nn::Network& network, int side, const cv::Mat& grey) {
  const Transform view = View(run, grey, side);
  const cv::Mat marked = MarkLesions(network, BytesOf(MakeNetworkInput(grey, view, side)));
  const cv::Mat mask = Elect(Tally({&marked, 1}, view).VoteMap(), kDefaultVoteThreshold, 1);
  const double min_area = run.recipe.segmenter().min_lesion_share() * view.source.area();
  return PaintRegions(FindRegions(mask, min_area), grey.size());
}

// Outlines the examples that `share` holds out, into `outlines`, and reports how well.
void Validate(const Run& run, const Job& job, Share share, const nn::Weights& weights,
              std::vector<cv::Mat>& outlines, Progress& progress) {
  const auto network = nn::MakeTorchNetwork(job.graph, weights);
  Validation validation;
  for (auto&& [example, outline] : std::views::zip(run.examples.all, outlines)) {
    if (!share.HoldsOut(example)) continue;
    outline = Outline(run, *network, job.schedule.side(), example.scan.grey);
    validation.Add(example, example.scan.mask, outline);
  }
  validation.Print(job.name, progress);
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
  need("point", run.recipe.point_network().members());
  return {needed.begin(), needed.end()};
}

// Network i continues from start i modulo their number.
absl::StatusOr<TrainedFolds> TrainStage(const Run& run, const model::v1::SharedStage& stage,
                                        const std::vector<int>& wanted,
                                        const std::vector<nn::Weights>& starts) {
  const model::v1::Schedule& schedule = stage.schedule();
  TrainedFolds trained{.graph = FoldGraph(run.recipe, schedule.side()),
                       .weights = std::vector<nn::Weights>(stage.networks()),
                       .outlines = std::vector<cv::Mat>(run.examples.all.size())};
  Progress progress(stage.name(), std::ssize(wanted) * schedule.steps());
  RETURN_IF_ERROR(ParallelFor(static_cast<int>(wanted.size()), run.threads, [&](int turn) {
    const Share share{wanted[turn], stage.networks()};
    Job job = OutlineJob(run, absl::StrCat(stage.name(), "-", share.index), schedule, share);
    if (!starts.empty()) job.start = &starts[share.index % starts.size()];
    ASSIGN_OR_RETURN(trained.weights[share.index], Train(run, job, progress));
    Validate(run, job, share, trained.weights[share.index], trained.outlines, progress);
    return absl::OkStatus();
  }));
  Validation all;
  for (const auto& [example, outline] : std::views::zip(run.examples.all, trained.outlines)) {
    if (!outline.empty()) all.Add(example, example.scan.mask, outline);
  }
  trained.dice = all.MeanDice();
  return trained;
}

}  // namespace

absl::StatusOr<TrainedFolds> TrainFolds(const Run& run) {
  const std::vector<model::v1::SharedStage> stages = SegmenterStages(run.recipe.segmenter());
  TrainedFolds trained{.weights = run.inherited.folds};
  for (size_t i = 0; i < stages.size(); ++i) {
    const std::vector<int> needed = Needed(run, std::span(stages).subspan(i));
    ASSIGN_OR_RETURN(trained, TrainStage(run, stages[i], needed, trained.weights));
  }
  trained.weights.resize(VoterCount(run.recipe.segmenter()));
  return trained;
}

}  // namespace sonofold
