#pragma once

#include <opencv2/core/mat.hpp>

namespace sonofold {

// The classifier's input: a square of `side` with two channels, the scan as standard scores and
// the lesion's mask. It is centred on the lesion's box and `context` times its longer side across.
// `grey` is the scan area alone; `lesion` is 0/255, of the same size, and not empty.
cv::Mat MakeCrop(const cv::Mat& grey, const cv::Mat& lesion, int side, double context);

}  // namespace sonofold
