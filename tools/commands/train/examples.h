// The training images, in memory and dealt into folds.

#pragma once

#include <cstdint>
#include <map>
#include <opencv2/core/mat.hpp>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/support/dataset/truth.h"

namespace sonofold {

struct Example {
  MaskedScan scan;
  Label label = Label::kNormal;
  int fold = 0;  // The fold that holds this patient out.
  std::string source;
  std::string birads;
  bool model_labelled = false;  // Its mask is drawn by a network, once there is one.
  bool may_be_clear = false;    // Its label is of a group of images, of which some show no lesion.
  std::string patient;

  bool AwaitsMask() const;
};

using PatientFolds = std::map<std::string, int>;

struct Examples {
  std::vector<Example> all;
  PatientFolds patient_folds;
  std::string digest;  // Changes if any pixel, label or fold does.

  void UpdateDigest();
  // Any of `among` whose patient is in the same fold as that of `example`, which is one of them.
  // The two can share an input, and still be held out together.
  int Companion(int example, std::span<const int> among, Random& random) const;
};

// Deals whole patients into folds, evening out each fold's images of each label. Those who
// are `settled` keep their folds, and stay in the result even if they have no case.
absl::StatusOr<PatientFolds> SplitByPatient(const std::vector<Case>& cases, int folds,
                                            uint32_t seed, PatientFolds settled = {});

// Every case's patient must have a fold.
absl::StatusOr<Examples> LoadExamples(const std::vector<Case>& cases, PatientFolds patient_folds,
                                      int threads);

}  // namespace sonofold
