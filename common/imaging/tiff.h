#pragma once

#include <opencv2/core/mat.hpp>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/imaging/image_header.h"

namespace sonofold {

absl::StatusOr<ImageHeader> ReadTiffHeader(std::string_view file);

// Grey, BGR or BGRA, as a viewer shows it. Check its header first.
absl::StatusOr<cv::Mat> DecodeTiff(std::string_view file);

}  // namespace sonofold
