// From a scan to the bytes that a network reads. Training and serving both come through here.

#pragma once

#include <opencv2/core/mat.hpp>

#include "common/imaging/geometry.h"

namespace sonofold {

// Centres `area`, in its true shape, in a square of `side`. Its longer side fills the square; its
// shorter side is stretched by up to `max_stretch`.
Transform FitToSquare(const ScanArea& area, int side, double max_stretch);

// A square of `side` that holds the transform's part of `grey` as standard scores, and is 0 (that
// is, nn::kInputZero) round it.
cv::Mat MakeNetworkInput(const cv::Mat& grey, const Transform& transform, int side);

// The same view of a 0/255 mask, with soft edges and 0 round it.
cv::Mat MakeNetworkMask(const cv::Mat& mask, const Transform& transform, int side);

// `size`, scaled down if need be to a longer side of `max_side`, and rounded up.
cv::Size ShrinkToFit(cv::Size size, double max_side);

// Resizes without aliasing, several times faster than cv::INTER_AREA at an arbitrary ratio.
cv::Mat Resample(const cv::Mat& image, cv::Size size);

}  // namespace sonofold
