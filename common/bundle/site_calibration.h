// A site's own thresholds, as a JSON file. Every failure names the file.

#pragma once

#include <filesystem>

#include "absl/status/statusor.h"
#include "sonofold/model/v1/bundle.pb.h"

namespace sonofold {

absl::StatusOr<model::v1::SiteCalibration> ReadSiteCalibration(const std::filesystem::path& path);

absl::Status WriteSiteCalibration(const std::filesystem::path& path,
                                  model::v1::SiteCalibration calibration);

}  // namespace sonofold
