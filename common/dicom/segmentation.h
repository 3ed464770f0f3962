#pragma once

#include <opencv2/core/mat.hpp>

#include "absl/status/statusor.h"
#include "common/dicom/header.h"

namespace sonofold::dicom {

// All the segments of an uncompressed DICOM Segmentation of one frame, as a 0/255 mask. If the
// image that it is for is DICOM, give its header: it must be of the same patient.
absl::StatusOr<cv::Mat> DecodeSegmentation(std::string_view file, const Header* image);

}  // namespace sonofold::dicom
