#include "common/bundle/site_calibration.h"

#include <algorithm>
#include <array>

#include "common/base/files.h"
#include "common/base/status.h"
#include "common/bundle/stored_json.h"

namespace sonofold {
namespace {

constexpr int kCalibrationVersion = 1;

absl::StatusOr<model::v1::SiteCalibration> Parse(const std::string& json) {
  model::v1::SiteCalibration calibration;
  RETURN_IF_ERROR(ParseStoredJson(json, kCalibrationVersion, calibration));
  const double low = calibration.high_sensitivity().threshold();
  const double high = calibration.high_specificity().threshold();
  if (calibration.name().empty()) return Invalid("it has no name");
  const model::v1::SiteBands& bands = calibration.bands();
  if (!std::ranges::is_sorted(
          std::array{0.0, bands.from_4a(), bands.from_4b(), bands.from_4c(), 1.0})) {
    return Invalid("its bands must be from 0 to 1, and in order");
  }
  if (low > 0 && low <= high && high <= 1) return calibration;
  return Invalid("its thresholds must be above 0, at most 1, and in order");
}

}  // namespace

absl::StatusOr<model::v1::SiteCalibration> ReadSiteCalibration(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const std::string json, ReadTextFile(path));
  return About(path.string(), Parse(json));
}

absl::Status WriteSiteCalibration(const std::filesystem::path& path,
                                  model::v1::SiteCalibration calibration) {
  calibration.set_format_version(kCalibrationVersion);
  ASSIGN_OR_RETURN(const std::string json, ToStoredJson(calibration));
  RETURN_IF_ERROR(About(path.string(), Parse(json).status()));
  return WriteFile(path, json, Durability::kSurvivesPowerCut);
}

}  // namespace sonofold
