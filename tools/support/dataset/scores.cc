#include "tools/support/dataset/scores.h"

#include <algorithm>
#include <cmath>
#include <opencv2/core.hpp>
#include <vector>

namespace sonofold {
namespace {

std::vector<double> SortedValues(std::span<const Scored> samples, bool malignant) {
  std::vector<double> values;
  for (const Scored& sample : samples) {
    if (sample.malignant == malignant) values.push_back(sample.value);
  }
  std::ranges::sort(values);
  return values;
}

size_t AtLeast(double share, size_t count) {
  return static_cast<size_t>(std::ceil(share * static_cast<double>(count) - 1e-9));
}

}  // namespace

bool HasBothKinds(std::span<const Scored> samples) {
  return std::ranges::any_of(samples, &Scored::malignant) &&
         !std::ranges::all_of(samples, &Scored::malignant);
}

double Auc(std::span<const Scored> samples) {
  const std::vector<double> benign = SortedValues(samples, false);
  const std::vector<double> malignant = SortedValues(samples, true);
  double wins = 0;
  for (const double value : malignant) {
    const auto ties = std::ranges::equal_range(benign, value);
    wins +=
        static_cast<double>(ties.begin() - benign.begin()) + static_cast<double>(ties.size()) / 2;
  }
  return wins / static_cast<double>(benign.size() * malignant.size());
}

Points RocCurve(std::span<const Scored> samples) {
  const std::vector<double> benign = SortedValues(samples, false);
  const std::vector<double> malignant = SortedValues(samples, true);
  const auto share_from = [](const std::vector<double>& values, double threshold) {
    return static_cast<double>(values.end() - std::ranges::lower_bound(values, threshold)) /
           static_cast<double>(values.size());
  };
  Points points = {{0, 0}};
  for (const Scored& sample : samples) {
    points.emplace_back(share_from(benign, sample.value), share_from(malignant, sample.value));
  }
  std::ranges::sort(points);
  return points;
}

Points CalibrationCurve(std::vector<Scored> samples, size_t parts) {
  if (samples.size() < parts) return {};
  std::ranges::stable_sort(samples, {}, &Scored::value);
  Points points(parts);
  for (size_t part = 0; part < parts; ++part) {
    const size_t first = samples.size() * part / parts;
    const size_t count = samples.size() * (part + 1) / parts - first;
    for (const Scored& sample : std::span(samples).subspan(first, count)) {
      points[part].first += sample.value / static_cast<double>(count);
      points[part].second += sample.malignant ? 1 / static_cast<double>(count) : 0;
    }
  }
  return points;
}

Calibration FitCalibration(std::span<const Scored> logits) {
  // Platt's softened targets keep the slope finite when the two kinds do not overlap.
  const auto malignant = static_cast<double>(std::ranges::count_if(logits, &Scored::malignant));
  const double benign = static_cast<double>(logits.size()) - malignant;
  Calibration fit{.slope = 0, .intercept = 0};
  for (int newton_step = 0; newton_step < 50; ++newton_step) {
    cv::Vec2d gradient;
    cv::Matx22d curvature = cv::Matx22d::eye() * 1e-6;
    for (const Scored& sample : logits) {
      const double target = sample.malignant ? (malignant + 1) / (malignant + 2) : 1 / (benign + 2);
      const double score = fit.Score(sample.value);
      const cv::Vec2d x(sample.value, 1);
      gradient += (score - target) * x;
      curvature += score * (1 - score) * (x * x.t());
    }
    const cv::Vec2d step = curvature.solve(gradient, cv::DECOMP_LU);
    fit = {fit.slope - step[0], fit.intercept - step[1]};
  }
  return fit;
}

double ThresholdForSensitivity(std::span<const Scored> samples, double sensitivity) {
  const std::vector<double> values = SortedValues(samples, true);
  return values[values.size() - AtLeast(sensitivity, values.size())];
}

double ThresholdForSpecificity(std::span<const Scored> samples, double specificity) {
  const std::vector<double> values = SortedValues(samples, false);
  return std::nextafter(values[AtLeast(specificity, values.size()) - 1], HUGE_VAL);
}

Thresholds ChooseThresholds(std::span<const Scored> samples) {
  constexpr double kRate = 0.95;
  const auto [low, high] = std::ranges::minmax(
      {ThresholdForSensitivity(samples, kRate), ThresholdForSpecificity(samples, kRate)});
  return {low, high};
}

}  // namespace sonofold
