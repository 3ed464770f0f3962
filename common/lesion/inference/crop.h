// The classifier's input: a square round a lesion, which must overlap the scan area. What lies
// outside that area is padding.
//
// Ours has two channels, the scan as standard scores and the lesion's mask. It is centred on the
// lesion's box, and is `context` times its longer side across.
//
// The published one is the scan after histogram equalisation. It is centred on the median of the
// boundary, and is the box's longer side and two margins across. A unit of `margin` is 1/133 of
// the scan area's depth.

#pragma once

#include <opencv2/core/mat.hpp>

#include "common/bundle/crop_style.h"
#include "common/lesion/geometry/region.h"

namespace sonofold {

// Where the crop comes from.
Transform CropView(const ScanArea& area, const Region& lesion, const CropStyle& style);

cv::Mat MakeCrop(const cv::Mat& grey, const ScanArea& area, const Region& lesion,
                 const CropStyle& style);

}  // namespace sonofold
