// The training images, in memory and dealt into folds.

#pragma once

#include <cstdint>
#include <map>
#include <opencv2/core/mat.hpp>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/dataset/manifest.h"

namespace sonofold {

// A scan area and a 0/255 mask of the same size.
struct MaskedScan {
  cv::Mat grey;
  cv::Mat mask;
};

struct Example {
  MaskedScan scan;
  Label label = Label::kNormal;
  int fold = 0;  // The fold that holds this patient out.
  std::string source;
};

struct Examples {
  std::vector<Example> all;
  std::map<std::string, int> patient_folds;
  std::string digest;  // Changes if any pixel, label or fold does.
};

// Deals whole patients into folds, evening out each fold's images of each label.
absl::StatusOr<std::map<std::string, int>> SplitByPatient(const std::vector<Case>& cases, int folds,
                                                          uint32_t seed);

// Loads the cases of the "train" split, or all if they have no splits.
absl::StatusOr<Examples> LoadExamples(std::vector<Case> cases, int folds, uint32_t seed,
                                      int threads);

}  // namespace sonofold
