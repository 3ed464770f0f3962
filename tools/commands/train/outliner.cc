#include "tools/commands/train/outliner.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>
#include <ranges>

#include "common/base/parallel.h"
#include "common/base/status.h"
#include "common/imaging/network_input.h"
#include "tools/commands/train/folds.h"
#include "tools/commands/train/point_networks.h"
#include "tools/commands/train/validation.h"

namespace sonofold {
namespace {

constexpr double kPointShare = 1.0 / 3;

// Appends a sample of `job` as an input of two channels and of `side`.
void SampleAsBoth(const Job& job, int example, int side, Random& random, nn::Batch& batch) {
  nn::Batch one;
  job.sample(example, random, one);
  const nn::Shape& shape = job.graph.input;
  cv::Mat input(shape.height, shape.width, CV_8UC(shape.channels), one.inputs.data());
  if (shape.channels == 1) {
    const cv::Mat no_point(input.size(), CV_8U, cv::Scalar(nn::kInputZero));
    cv::merge(std::vector{input, no_point}, input);
  }
  const cv::Mat mask = cv::Mat(one.targets).reshape(1, shape.height) * 255;
  cv::Mat bytes;
  Resample(mask, {side, side}).convertTo(bytes, CV_8U);
  AddOutlineSample(Resample(input, {side, side}), bytes, batch);
}

Job OutlinerJob(const Run& run, Share share) {
  const model::v1::Schedule& schedule = run.recipe.segmenter().teacher().schedule();
  model::v1::Schedule at_folds_side = schedule;
  const int side = run.recipe.segmenter().fold().side();
  at_folds_side.set_side(side);
  const Job whole = FoldJob(run, "", at_folds_side, share);
  const Job pointed = run.recipe.has_point_network() ? PointJob(run, "", schedule, share) : whole;
  return {.name = "outliner-0",
          .graph = {.input = {2, side, side}},
          .task = nn::Task::kOutline,
          .schedule = schedule,
          .examples = whole.examples,
          .sample = [=](int example, Random& random, nn::Batch& batch) {
            SampleAsBoth(random.Chance(kPointShare) ? pointed : whole, example, side, random,
                         batch);
          }};
}

cv::Mat LikeliestLesion(const Run& run, const Networks& outliners, const Example& example) {
  const cv::Mat& grey = example.scan.grey;
  const int side = run.recipe.segmenter().fold().side();
  const Transform view = WholeView(run, grey, side);
  const cv::Mat input = MakeNetworkInput(grey, view, side);
  cv::Mat mirrored;
  cv::flip(input, mirrored, 1);
  cv::flip(LesionChances(outliners, BytesOf(mirrored), side), mirrored, 1);
  const cv::Mat both = LesionChances(outliners, BytesOf(input), side) / 2 + mirrored / 2;
  const cv::Mat chances = Resample(both(view.network), grey.size());

  // Where the scan is known to hold a lesion, the threshold follows the surest pixel.
  const double surest = example.may_be_clear ? 255 : cv::norm(chances, cv::NORM_INF);
  const std::vector<Region> regions = FindRegions(chances > surest / 2);
  if (regions.empty()) return cv::Mat::zeros(grey.size(), CV_8U);
  const auto weight = [&](const Region& region) {
    return region.area * std::pow(cv::mean(chances(region.box), region.pixels)[0], 4);
  };
  return PaintRegions({&*std::ranges::max_element(regions, {}, weight), 1}, grey.size());
}

}  // namespace

absl::StatusOr<std::optional<TrainedTeacher>> TrainOutliner(const Run& run) {
  const model::v1::SegmenterRecipe& segmenter = run.recipe.segmenter();
  const bool trains_points =
      !run.Keeps("point") && !run.Wanted("point", run.recipe.point_network().members()).empty();
  if (!segmenter.has_teacher() ||
      !(TrainsFolds(run) || trains_points || std::ranges::contains(run.only, "outliner-0"))) {
    return std::nullopt;
  }
  const Share share = TeachersShare(run);
  const Job job = OutlinerJob(run, share);
  Progress progress("the outlining teacher", job.schedule.steps());
  ASSIGN_OR_RETURN(TrainedTeacher teacher, TrainTeacher(run, segmenter.teacher(), job, progress));

  const auto network = [&](int channels, int side) {
    return nn::MakeTeacherNetwork(teacher.network, {channels, side, side});
  };
  const int side = segmenter.fold().side();
  const auto validate = [&](const std::string& title, const Examples& examples,
                            Share held_out) -> absl::Status {
    std::vector<cv::Mat> outlines(examples.all.size());
    RETURN_IF_ERROR(
        ValidateFold(run, title, *network(1, side), side, examples, held_out, outlines, progress));
    if (!run.recipe.has_point_network()) return absl::OkStatus();
    return ValidatePointNetwork(run, title, network(2, run.recipe.point_network().member().side()),
                                examples, held_out, outlines, progress);
  };
  RETURN_IF_ERROR(validate(job.name, run.examples, share));
  RETURN_IF_ERROR(validate(job.name + kOnOtherSplits, run.unseen, kNoOne));
  return teacher;
}

absl::Status DrawMissingMasks(const Networks& outliners, Run& run) {
  std::vector<Example*> waiting;
  for (Example& example : run.examples.all) {
    if (example.AwaitsMask()) waiting.push_back(&example);
  }
  if (waiting.empty()) return absl::OkStatus();
  Progress progress("drawing masks", std::ssize(waiting));
  RETURN_IF_ERROR(ParallelFor(static_cast<int>(waiting.size()), run.threads, [&](int i) {
    waiting[i]->scan.mask = LikeliestLesion(run, outliners, *waiting[i]);
    progress.Advance();
    return absl::OkStatus();
  }));
  const auto left = std::ranges::count_if(waiting, &Example::AwaitsMask);
  progress.Print(absl::StrCat(std::ssize(waiting) - left, " scans have model-labelled masks; ",
                              left, " show no lesion, and are left out"));
  run.examples.UpdateDigest();
  return absl::OkStatus();
}

}  // namespace sonofold
