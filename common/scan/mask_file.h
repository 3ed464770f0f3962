#pragma once

#include <opencv2/core/mat.hpp>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/scan/scan.h"

namespace sonofold {

// A picture or a DICOM Segmentation, as a 0/255 mask. Give the DICOM header of its image if that
// has one, so that another patient's segmentation is refused.
absl::StatusOr<cv::Mat> ReadMaskFile(std::string_view file, std::string_view image_header = "",
                                     const ReserveMemory& reserve = nullptr);

}  // namespace sonofold
