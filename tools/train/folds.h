#pragma once

#include <opencv2/core/mat.hpp>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/train/job.h"

namespace sonofold {

struct TrainedFolds {
  nn::Graph graph;
  std::vector<nn::Weights> weights;
  // For each example, the mask drawn by the fold that never saw its patient. Empty if that fold was
  // not wanted.
  std::vector<cv::Mat> outlines;
  double dice = 0;  // Their mean, over examples with a lesion.
};

// Trains the shared stages, if the recipe has any, and then the folds.
absl::StatusOr<TrainedFolds> TrainFolds(const Run& run);

}  // namespace sonofold
