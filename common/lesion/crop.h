#pragma once

#include <opencv2/core/mat.hpp>

#include "common/lesion/region.h"

namespace sonofold {

// Where the crop of a lesion in `box` comes from.
Transform CropView(const ScanArea& area, cv::Rect box, int side, double context);

// The classifier's input: a square of `side` with two channels, the scan as standard scores and
// the lesion's mask. It is centred on the lesion's box, which must overlap `area`, and is
// `context` times its longer side across. What lies outside `area` is padding.
cv::Mat MakeCrop(const cv::Mat& grey, const ScanArea& area, const Region& lesion, int side,
                 double context);

}  // namespace sonofold
