// Statistics of a classifier's outputs. Each needs at least one sample of either kind.

#pragma once

#include <span>
#include <vector>

#include "common/bundle/thresholds.h"
#include "common/lesion/inference/inference.h"

namespace sonofold {

struct Scored {
  double value = 0;  // A logit or a score: higher is more suspicious.
  bool malignant = false;
};

bool HasBothKinds(std::span<const Scored> samples);

// The chance that a malignant sample is valued above a benign one, a tie counting half.
double Auc(std::span<const Scored> samples);

using Points = std::vector<std::pair<double, double>>;

// (1 - specificity, sensitivity) at every threshold, from (0, 0) to (1, 1).
Points RocCurve(std::span<const Scored> samples);

// (mean score, share malignant) in so many equal parts of the samples, from low scores to high.
Points CalibrationCurve(std::vector<Scored> samples, size_t parts);

// Platt scaling: the logistic regression of the labels on the logits.
Calibration FitCalibration(std::span<const Scored> logits);

// A value at or above a threshold is called malignant. These give the highest threshold with at
// least that sensitivity, and the lowest with at least that specificity.
double ThresholdForSensitivity(std::span<const Scored> samples, double sensitivity);
double ThresholdForSpecificity(std::span<const Scored> samples, double specificity);

// Those for 95%. Where one score meets both rates they would cross; each then takes its safer side.
Thresholds ChooseThresholds(std::span<const Scored> samples);

}  // namespace sonofold
