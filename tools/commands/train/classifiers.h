#pragma once

#include <opencv2/core/mat.hpp>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/commands/train/job.h"
#include "tools/support/dataset/scores.h"

namespace sonofold {

struct TrainedClassifiers {
  nn::Graph graph;
  std::vector<nn::Weights> weights;
  std::vector<Scored> logits;  // Of each lesion, from the member that never saw its patient.
};

// Fails at a BI-RADS category that a recipe's birads_share could not use.
absl::Status CheckCategories(const std::vector<Case>& cases);

// `outlines` are the folds' out-of-fold masks, one an example. The members learn from those and
// from the true masks alike, since callers bring both kinds.
absl::StatusOr<TrainedClassifiers> TrainClassifiers(const Run& run,
                                                    const std::vector<cv::Mat>& outlines);

}  // namespace sonofold
