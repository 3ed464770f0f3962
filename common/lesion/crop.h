#pragma once

#include <opencv2/core/mat.hpp>

#include "common/lesion/region.h"

namespace sonofold {

// The classifier's input: a square of `side` with two channels, the scan as standard scores and
// the lesion's mask. It is centred on the lesion's box, which must overlap `scan_area`, and is
// `context` times its longer side across. What lies outside `scan_area` is padding.
cv::Mat MakeCrop(const cv::Mat& grey, cv::Rect scan_area, const Region& lesion, int side,
                 double context);

}  // namespace sonofold
