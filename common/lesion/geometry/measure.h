#pragma once

#include <opencv2/core/types.hpp>

#include "common/lesion/geometry/region.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold {

// A region's outline, place and sizes.
v1::Lesion Measure(const Region& region, const ScanArea& area, cv::Size image_size);

// The way back. It reads the contour, which costs only the box; the mask costs the whole image.
Region RegionOf(const v1::Lesion& lesion);

}  // namespace sonofold
