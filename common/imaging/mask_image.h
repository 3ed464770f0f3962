#pragma once

#include <opencv2/core/mat.hpp>
#include <string_view>

#include "absl/status/statusor.h"

namespace sonofold {

// 255 where a picture file is marked and 0 elsewhere, be it 0/1, 0/255, 1-bit, RGBA, in labels or a
// colour map, soft-edged or once a JPEG.
absl::StatusOr<cv::Mat> DecodeMaskImage(std::string_view file);

}  // namespace sonofold
