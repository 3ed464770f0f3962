#include "tools/commands/train/point_networks.h"

#include <opencv2/core.hpp>

#include "common/base/parallel.h"
#include "common/base/status.h"
#include "common/imaging/network_input.h"
#include "common/lesion/inference/inference.h"
#include "common/lesion/inference/search.h"
#include "common/nn/graph/mobilenet.h"
#include "tools/commands/train/bank.h"
#include "tools/commands/train/clicks.h"
#include "tools/commands/train/designs.h"
#include "tools/commands/train/validation.h"
#include "tools/support/dataset/click.h"

namespace sonofold {
namespace {

Lens LensOf(const Run& run) {
  return {run.recipe.point_network().member().side(), run.recipe.point_network().context()};
}

}  // namespace

Job PointJob(const Run& run, std::string name, const model::v1::Schedule& schedule, Share share) {
  Job job{.name = std::move(name),
          .graph = PointGraph(run.recipe),
          .task = nn::Task::kOutline,
          .schedule = schedule,
          .examples = share.TrainedOn(run.examples, schedule.source_repeats())};
  job.sample = [&run, how = schedule.augmentation()](int example, Random& random,
                                                     nn::Batch& batch) {
    const Lens lens = LensOf(run);
    const PointSample sample = DrawPointSample(lens, run.examples.all[example].scan, how, random);
    AddOutlineSample(MakeLookInput(lens, sample.scan.grey, sample.look),
                     MakeNetworkMask(sample.scan.mask, sample.look.view, lens.side), batch);
  };
  return job;
}

absl::Status ValidatePointNetwork(const Run& run, const std::string& title,
                                  std::unique_ptr<nn::Network> network, const Examples& examples,
                                  Share share, const std::vector<cv::Mat>& outlines,
                                  Progress& progress) {
  Networks members;
  members.push_back(std::move(network));
  const PointNetwork point_network{members, LensOf(run)};
  Validation clicked;
  Validation redrawn;
  RETURN_IF_ERROR(ParallelFor(static_cast<int>(examples.all.size()), run.threads, [&](int i) {
    const Example& example = examples.all[i];
    if (!share.HoldsOut(example) || example.model_labelled) return absl::OkStatus();
    Random random(run.seed, "clicks", i);
    const cv::Mat& grey = example.scan.grey;
    const ScanArea area{{{}, grey.size()}};
    const Click click = ChooseClick(example.scan.mask, area.box, random);
    std::vector<Region> lesions = LookAtPoint(point_network, grey, area, click.point);
    clicked.Add(example, click.meant, PaintRegions(lesions, grey.size()));

    lesions = LookAgain(point_network, grey, area, FindRegions(outlines[i]),
                        run.recipe.segmenter().min_lesion_share());
    redrawn.Add(example, example.scan.mask, PaintRegions(lesions, grey.size()));
    return absl::OkStatus();
  }));
  clicked.Print(title + ", from a click", progress);
  redrawn.Print(title + ", second look", progress);
  return absl::OkStatus();
}

absl::StatusOr<TrainedPointNetworks> TrainPointNetworks(
    const Run& run, const TrainedFolds& folds, const std::optional<TrainedTeacher>& teacher) {
  const model::v1::PointNetworkRecipe& recipe = run.recipe.point_network();
  const std::vector<int> wanted = run.Wanted("point", recipe.members());
  if (wanted.empty()) return TrainedPointNetworks();
  if (run.Keeps("point")) {
    return TrainedPointNetworks{PointGraph(run.recipe), run.inherited.point_networks};
  }
  std::optional<Bank> bank;
  if (teacher) {
    const model::v1::TeacherRecipe& teaching = run.recipe.segmenter().teacher();
    Progress progress("the point network's bank", Bank::FileCount(teaching));
    ASSIGN_OR_RETURN(bank, Bank::Fill(run, teaching, *teacher,
                                      PointJob(run, "point-bank", recipe.member(), kEveryone),
                                      run.threads, progress));
  }
  TrainedPointNetworks trained{.graph = PointGraph(run.recipe),
                               .weights = std::vector<nn::Weights>(recipe.members())};
  Progress progress("point networks", std::ssize(wanted) * recipe.member().steps());
  RETURN_IF_ERROR(ParallelFor(static_cast<int>(wanted.size()), run.threads, [&](int turn) {
    const Share share{wanted[turn], run.recipe.segmenter().folds()};
    Job job = PointJob(run, absl::StrCat("point-", share.index), recipe.member(), share);
    if (bank) bank->Teach(run, share, job);
    Random random(run.seed, job.name + " weights");
    ASSIGN_OR_RETURN(nn::Weights start, nn::RandomWeights(job.graph, random));
    const bool alike = run.recipe.segmenter().design() == model::v1::SEGMENTER_DESIGN_UNSPECIFIED;
    if (alike) nn::ImportFold(job.graph, folds.weights[share.index], start);
    const std::vector<nn::Weights>& inherited = run.inherited.point_networks;
    if (alike) job.start = &start;
    if (!inherited.empty()) job.start = &inherited[share.index];
    ASSIGN_OR_RETURN(trained.weights[share.index], Train(run, job, progress));
    return ValidatePointNetwork(run, job.name + (bank && share.index > 0 ? kSeenByTeacher : ""),
                                MakeTrainedNetwork(run, job.graph, trained.weights[share.index]),
                                run.examples, share, folds.outlines, progress);
  }));
  return trained;
}

}  // namespace sonofold
