#pragma once

#include <opencv2/core/mat.hpp>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/dicom/header.h"

namespace sonofold::dicom {

// A frame from FrameSplitter as a viewer shows it, in 8-bit grey or BGR. Deeper samples are scaled
// whole: a window is a matter of taste, and would clip them.
absl::StatusOr<cv::Mat> DecodeFrame(const Header& header, std::string_view frame);

}  // namespace sonofold::dicom
