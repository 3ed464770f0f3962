// Finding the tissue in a picture of a scanner's screen.

#pragma once

#include <opencv2/core/mat.hpp>
#include <vector>

#include "common/imaging/geometry.h"

namespace sonofold {

// Every view of tissue in `grey`, from left to right, whatever its size: without a plain border of
// any shade, and without the text and scales that lie in a frame round it. There is always one; if
// nothing stands out, it is the whole picture. Only each area's box and fan are set.
std::vector<ScanArea> FindScanAreas(const cv::Mat& grey);

}  // namespace sonofold
