#include "tools/train/folds.h"

#include <opencv2/core.hpp>

#include "absl/strings/str_format.h"
#include "common/base/parallel.h"
#include "common/base/status.h"
#include "common/imaging/network_input.h"
#include "common/lesion/inference.h"
#include "common/lesion/region.h"
#include "common/lesion/vote.h"
#include "common/nn/graph/mobilenet.h"
#include "common/nn/torch/torch_network.h"
#include "tools/train/augment.h"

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
    const MaskedScan scan = Augment(run.examples.all[example].scan, schedule.augmentation(), random);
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

struct Validation {
  double dice_sum = 0;
  int lesions = 0;
  int normals = 0;
  int marked_normals = 0;

  void Add(const Example& example, const cv::Mat& outline) {
    if (example.label == Label::kNormal) {
      ++normals;
      marked_normals += cv::hasNonZero(outline) ? 1 : 0;
    } else {
      ++lesions;
      dice_sum += Dice(example.scan.mask, outline);
    }
  }
  double dice() const { return dice_sum / std::max(lesions, 1); }
};

// Outlines the examples that `share` holds out, into `outlines`, and reports how well.
void Validate(const Run& run, const Job& job, Share share, const nn::Weights& weights,
              std::vector<cv::Mat>& outlines, Progress& progress) {
  const auto network = nn::MakeTorchNetwork(job.graph, weights);
  Validation result;
  for (size_t i = 0; i < outlines.size(); ++i) {
    const Example& example = run.examples.all[i];
    if (!share.HoldsOut(example)) continue;
    outlines[i] = Outline(run, *network, job.schedule.side(), example.scan.grey);
    result.Add(example, outlines[i]);
  }
  progress.Print(absl::StrFormat("%s: Dice %.4f on %d held-out images; %d of %d normals marked",
                                 job.name, result.dice(), result.lesions, result.marked_normals,
                                 result.normals));
}

// Trains the `wanted` of `count` networks. Network i continues from start i modulo their number.
absl::StatusOr<TrainedFolds> TrainStage(const Run& run, const std::string& kind, int count,
                                        const std::vector<int>& wanted,
                                        const model::v1::Schedule& schedule,
                                        const std::vector<nn::Weights>& starts) {
  TrainedFolds trained{.graph = nn::MobileUnet(schedule.side(), run.recipe.width()),
                       .weights = std::vector<nn::Weights>(count),
                       .outlines = std::vector<cv::Mat>(run.examples.all.size())};
  Progress progress(kind + "s", std::ssize(wanted) * schedule.steps());
  RETURN_IF_ERROR(ParallelFor(static_cast<int>(wanted.size()), run.threads, [&](int turn) {
    const Share share{wanted[turn], count};
    Job job = OutlineJob(run, absl::StrCat(kind, "-", share.index), schedule, share);
    if (!starts.empty()) job.start = &starts[share.index % starts.size()];
    ASSIGN_OR_RETURN(trained.weights[share.index], Train(run, job, progress));
    Validate(run, job, share, trained.weights[share.index], trained.outlines, progress);
    return absl::OkStatus();
  }));
  Validation all;
  for (size_t i = 0; i < trained.outlines.size(); ++i) {
    if (!trained.outlines[i].empty()) all.Add(run.examples.all[i], trained.outlines[i]);
  }
  trained.dice = all.dice();
  return trained;
}

}  // namespace

absl::StatusOr<TrainedFolds> TrainFolds(const Run& run) {
  const model::v1::SegmenterRecipe& recipe = run.recipe.segmenter();
  std::vector<int> folds;
  for (int fold = 0; fold < recipe.folds(); ++fold) {
    if (run.Wants(absl::StrCat("fold-", fold))) folds.push_back(fold);
  }
  std::vector<int> starts;
  for (int start = 0; start < recipe.shared_starts(); ++start) {
    const auto continues = [&](int fold) { return fold % recipe.shared_starts() == start; };
    if (run.Wants(absl::StrCat("start-", start)) || std::ranges::any_of(folds, continues)) {
      starts.push_back(start);
    }
  }
  ASSIGN_OR_RETURN(const TrainedFolds shared,
                   TrainStage(run, "start", recipe.shared_starts(), starts, recipe.start(), {}));
  return TrainStage(run, "fold", recipe.folds(), folds, recipe.fold(), shared.weights);
}

}  // namespace sonofold
