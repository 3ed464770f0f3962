// The measures of accuracy.

#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "tools/support/dataset/manifest.h"

namespace sonofold {

// What Classify made of one labelled image.
struct CaseResult {
  Label label = Label::kNormal;
  // These four are NaN if the true mask is not known.
  double dice = 0;           // Of everything outlined against everything true, in source pixels.
  double tpf = 0;            // The share of the true pixels that are outlined.
  double fpf = 0;            // The share of the image's other pixels that are.
  double false_lesions = 0;  // How many outlines touch no true pixel.
  int lesions = 0;
  bool assessed = true;
  double score = 0;            // The highest of its lesions' scores; 0 if none has one.
  std::vector<double> scores;  // Of all that have one.
  bool called_malignant = false;
  double size_error_mm = NAN;  // The largest outline's longest axis, less the true one.
};

// A measure is absent if there are no images to take it on.
struct Summary {
  int images = 0;
  // Over the images with a lesion. A miss counts as Dice 0 and score 0.
  std::optional<double> mean_dice, median_dice, auc, accuracy, sensitivity, specificity;
  // The share of cancers among those called malignant, and of benign lesions among the rest.
  std::optional<double> ppv, npv;
  // The share of normal images with anything outlined.
  std::optional<double> normals_marked;
};

Summary Summarize(std::span<const CaseResult> results);

}  // namespace sonofold
