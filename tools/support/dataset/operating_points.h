#pragma once

#include "absl/status/statusor.h"
#include "sonofold/model/v1/bundle.pb.h"
#include "tools/support/dataset/bootstrap.h"
#include "tools/support/dataset/scores.h"

namespace sonofold {

// With fewer, a threshold for 95% would rest on the single most extreme patient.
inline constexpr int kMinCalibrationPatients = 40;
absl::Status CheckEnoughPatients(const ByPatient<Scored>& patients);

// A site's bands, its thresholds and how sure those are, without a name or a digest. Refuses fewer
// than kMinCalibrationPatients of either kind.
absl::StatusOr<model::v1::SiteCalibration> FitOperatingPoints(const ByPatient<Scored>& patients);

}  // namespace sonofold
