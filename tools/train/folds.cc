#include "tools/train/folds.h"

#include <opencv2/core.hpp>
#include <set>

#include "absl/strings/str_format.h"
#include "common/base/parallel.h"
#include "common/base/status.h"
#include "common/imaging/network_input.h"
#include "common/lesion/inference.h"
#include "common/lesion/region.h"
#include "common/lesion/vote.h"
#include "common/nn/graph/mobilenet.h"
#include "common/nn/torch/torch_network.h"
#include "tools/dataset/summary.h"
#include "tools/train/augment.h"
#include "tools/train/recipe.h"

namespace sonofold {
namespace {

Transform View(const Run& run, const cv::Mat& grey, int side) {
  return FitToSquare({{}, grey.size()}, side, run.recipe.segmenter().max_stretch());
}

Job OutlineJob(const Run& run, std::string name, const model::v1::Schedule& schedule, Share share) {
  Job job{.name = std::move(name),
          .graph = nn::MobileUnet(schedule.side(), run.recipe.width()),
          .task = nn::Task::kOutline,
          .schedule = schedule};
  for (int i = 0; i < std::ssize(run.examples.all); ++i) {
    if (!share.HoldsOut(run.examples.all[i])) job.examples.push_back(i);
  }
  job.sample = [&run, &schedule](int example, Random& random, nn::Batch& batch) {
    const MaskedScan scan =
        Augment(run.examples.all[example].scan, schedule.augmentation(), random);
    const Transform view = View(run, scan.grey, schedule.side());
    const cv::Mat input = MakeNetworkInput(scan.grey, view, schedule.side());
    batch.inputs.insert(batch.inputs.end(), input.datastart, input.dataend);
    const cv::Mat mask = MakeNetworkMask(scan.mask, view, schedule.side());
    for (const float covered : BytesOf(mask)) batch.targets.push_back(covered / 255);
  };
  return job;
}

// What the services would answer if `network` were the only fold.
cv::Mat Outline(const Run& run, const nn::Network& network, int side, const cv::Mat& grey) {
  const Transform view = View(run, grey, side);
  const cv::Mat marked = MarkLesions(network, BytesOf(MakeNetworkInput(grey, view, side)));
  const cv::Mat mask = Elect(VoteMap({&marked, 1}, view, grey.size()), kDefaultVoteThreshold, 1);
  const double min_area = run.recipe.segmenter().min_lesion_share() * view.source.area();
  return PaintRegions(FindRegions(mask, min_area), grey.size());
}

CaseResult Judge(const Example& example, const cv::Mat& outline) {
  return {.label = example.label,
          .dice = Dice(example.scan.mask, outline),
          .lesions = cv::hasNonZero(outline) ? 1 : 0};
}

// Outlines the examples that `share` holds out, into `outlines`, and reports how well.
void Validate(const Run& run, const Job& job, Share share, const nn::Weights& weights,
              std::vector<cv::Mat>& outlines, Progress& progress) {
  const auto network = nn::MakeTorchNetwork(job.graph, weights);
  std::map<std::string, std::vector<CaseResult>> by_source;
  for (size_t i = 0; i < outlines.size(); ++i) {
    const Example& example = run.examples.all[i];
    if (!share.HoldsOut(example)) continue;
    outlines[i] = Outline(run, *network, job.schedule.side(), example.scan.grey);
    by_source[example.source].push_back(Judge(example, outlines[i]));
  }
  for (const auto& [source, results] : by_source) {
    const Summary summary = Summarize(results);
    progress.Print(absl::StrFormat(
        "%s: Dice %.4f, median %.4f, normals marked %.0f%%, in %d held-out %s%simages", job.name,
        summary.mean_dice.value_or(NAN), summary.median_dice.value_or(NAN),
        100 * summary.normals_marked.value_or(0), summary.images, source,
        source.empty() ? "" : " "));
  }
}

// The networks of `stages[0]` that are wanted, or from which a wanted one descends.
std::vector<int> Needed(const Run& run, std::span<const model::v1::SharedStage> stages) {
  std::set<int> needed;
  for (const model::v1::SharedStage& stage : stages) {
    for (int i = 0; i < stage.networks(); ++i) {
      if (run.Wants(absl::StrCat(stage.name(), "-", i))) needed.insert(i % stages[0].networks());
    }
  }
  return {needed.begin(), needed.end()};
}

// Network i continues from start i modulo their number.
absl::StatusOr<TrainedFolds> TrainStage(const Run& run, const model::v1::SharedStage& stage,
                                        const std::vector<int>& wanted,
                                        const std::vector<nn::Weights>& starts) {
  const model::v1::Schedule& schedule = stage.schedule();
  TrainedFolds trained{.graph = nn::MobileUnet(schedule.side(), run.recipe.width()),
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
  std::vector<CaseResult> all;
  for (size_t i = 0; i < trained.outlines.size(); ++i) {
    if (!trained.outlines[i].empty()) {
      all.push_back(Judge(run.examples.all[i], trained.outlines[i]));
    }
  }
  trained.dice = Summarize(all).mean_dice.value_or(0);
  return trained;
}

}  // namespace

absl::StatusOr<TrainedFolds> TrainFolds(const Run& run) {
  const std::vector<model::v1::SharedStage> stages = SegmenterStages(run.recipe.segmenter());
  TrainedFolds trained;
  for (size_t i = 0; i < stages.size(); ++i) {
    const std::vector<int> needed = Needed(run, std::span(stages).subspan(i));
    ASSIGN_OR_RETURN(trained, TrainStage(run, stages[i], needed, trained.weights));
  }
  return trained;
}

}  // namespace sonofold
