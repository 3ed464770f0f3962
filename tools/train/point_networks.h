#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "tools/train/folds.h"
#include "tools/train/job.h"

namespace sonofold {

struct TrainedPointNetworks {
  nn::Graph graph;
  std::vector<nn::Weights> weights;  // None if the recipe has none.
};

// Network i starts from fold i, and holds out the same patients.
absl::StatusOr<TrainedPointNetworks> TrainPointNetworks(const Run& run, const TrainedFolds& folds);

}  // namespace sonofold
