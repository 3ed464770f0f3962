#pragma once

#include <opencv2/core/mat.hpp>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/commands/train/teachers.h"

namespace sonofold {

struct TrainedFolds {
  nn::Graph graph;
  std::vector<nn::Weights> weights;
  // For each example, the mask drawn by the fold that holds its patient out. Empty if that fold was
  // not wanted.
  std::vector<cv::Mat> outlines;
  double dice = 0;  // Their mean, over the lesions that no network or teacher of theirs saw.
};

// The outlining teacher holds out the patients that fold 0 does.
Share TeachersShare(const Run& run);

// Where a whole scan goes in an input of `side`.
Transform WholeView(const Run& run, const cv::Mat& grey, int side);

// A job of outlining whole scans.
Job FoldJob(const Run& run, std::string name, const model::v1::Schedule& schedule, Share share);

// Has a network whose input has that `side` outline the examples that `share` holds out, into
// `outlines`, and reports how well.
absl::Status ValidateFold(const Run& run, const std::string& title, const nn::Network& network,
                          int side, const Examples& examples, Share share,
                          std::vector<cv::Mat>& outlines, Progress& progress);

// Whether any fold, or any network that starts from one, is to be trained.
bool TrainsFolds(const Run& run);

// Trains the shared stages, if the recipe has any, and then the folds.
absl::StatusOr<TrainedFolds> TrainFolds(const Run& run,
                                        const std::optional<TrainedTeacher>& teacher);

}  // namespace sonofold
