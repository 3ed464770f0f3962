#include "tools/support/dataset/operating_points.h"

#include <ranges>

#include "common/base/status.h"
#include "common/lesion/messages/verdict.h"

namespace sonofold {
namespace {

using Samples = std::vector<Scored>;

int CountPatients(const ByPatient<Scored>& patients, bool malignant) {
  return static_cast<int>(
      std::ranges::count_if(patients | std::views::values, [&](const Samples& samples) {
        return std::ranges::contains(samples, malignant, &Scored::malignant);
      }));
}

// The share of the samples of one kind that the threshold calls rightly.
std::optional<double> RightShare(const Samples& samples, bool malignant, double threshold) {
  const auto all = std::ranges::count(samples, malignant, &Scored::malignant);
  const auto right = std::ranges::count_if(samples, [&](const Scored& one) {
    return one.malignant == malignant && (one.value >= threshold) == malignant;
  });
  return all == 0 ? std::nullopt
                  : std::optional(static_cast<double>(right) / static_cast<double>(all));
}

model::v1::SitePoint FitPoint(const ByPatient<Scored>& patients, const Samples& all,
                              double Thresholds::* which) {
  const auto set_interval = [&](model::v1::Interval& stored, auto statistic) {
    const Interval interval = Bootstrap(patients, statistic).value_or(Interval{0, 1});
    stored.set_low(interval.low);
    stored.set_high(interval.high);
  };
  const double threshold = ChooseThresholds(all).*which;
  model::v1::SitePoint point;
  point.set_threshold(threshold);
  point.set_sensitivity(*RightShare(all, true, threshold));
  point.set_specificity(*RightShare(all, false, threshold));
  set_interval(*point.mutable_threshold_interval(), [&](const Samples& drawn) {
    return HasBothKinds(drawn) ? std::optional(ChooseThresholds(drawn).*which) : std::nullopt;
  });
  set_interval(*point.mutable_sensitivity_interval(),
               [&](const Samples& drawn) { return RightShare(drawn, true, threshold); });
  set_interval(*point.mutable_specificity_interval(),
               [&](const Samples& drawn) { return RightShare(drawn, false, threshold); });
  return point;
}

// The scores at which the site's own chance of cancer reaches those of the bands. A logistic curve
// needs far fewer cases than counting would.
absl::StatusOr<Bands> SiteBands(Samples samples) {
  for (Scored& sample : samples) sample.value = LogOdds(sample.value);
  const Calibration curve = FitCalibration(samples);
  if (curve.slope <= 0) return Invalid("the cancers score no higher than the benign lesions");
  Bands bands = kBandChances;
  for (double& edge : bands) {
    edge = Calibration().Score((LogOdds(edge) - curve.intercept) / curve.slope);
  }
  return bands;
}

}  // namespace

absl::Status CheckEnoughPatients(const ByPatient<Scored>& patients) {
  const int malignant = CountPatients(patients, true);
  const int benign = CountPatients(patients, false);
  if (std::min(malignant, benign) >= kMinCalibrationPatients) return absl::OkStatus();
  return Invalid("too few cases: ", malignant,
                 " patients have a malignant lesion with a score, and ", benign,
                 " a benign one; each must be at least ", kMinCalibrationPatients);
}

absl::StatusOr<model::v1::SiteCalibration> FitOperatingPoints(const ByPatient<Scored>& patients) {
  RETURN_IF_ERROR(CheckEnoughPatients(patients));
  const auto all = patients | std::views::values | std::views::join | std::ranges::to<Samples>();
  model::v1::SiteCalibration calibration;
  calibration.set_malignant_patients(CountPatients(patients, true));
  calibration.set_benign_patients(CountPatients(patients, false));
  *calibration.mutable_high_sensitivity() = FitPoint(patients, all, &Thresholds::high_sensitivity);
  *calibration.mutable_high_specificity() = FitPoint(patients, all, &Thresholds::high_specificity);
  ASSIGN_OR_RETURN(Bands bands, SiteBands(all));
  bands = FitBands(bands, ChooseThresholds(all));
  calibration.mutable_bands()->set_from_4a(bands[0]);
  calibration.mutable_bands()->set_from_4b(bands[1]);
  calibration.mutable_bands()->set_from_4c(bands[2]);
  return calibration;
}

}  // namespace sonofold
