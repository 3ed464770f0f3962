#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "tools/commands/train/folds.h"
#include "tools/commands/train/job.h"

namespace sonofold {

struct TrainedPointNetworks {
  nn::Graph graph;
  std::vector<nn::Weights> weights;  // None if the recipe has none.
};

// A job of outlining the lesion at a point.
Job PointJob(const Run& run, std::string name, const model::v1::Schedule& schedule, Share share);

// Reports how a network does on the examples that `share` holds out: from a click, and in a second
// look at their `outlines`.
absl::Status ValidatePointNetwork(const Run& run, const std::string& title,
                                  std::unique_ptr<nn::Network> network, const Examples& examples,
                                  Share share, const std::vector<cv::Mat>& outlines,
                                  Progress& progress);

// Network i starts from fold i, and holds out the same patients.
absl::StatusOr<TrainedPointNetworks> TrainPointNetworks(
    const Run& run, const TrainedFolds& folds, const std::optional<TrainedTeacher>& teacher);

}  // namespace sonofold
