// Trapezoid, convex and sector scans, which leave the corners of their box empty.

#pragma once

#include <opencv2/core/mat.hpp>
#include <span>
#include <vector>

#include "common/imaging/geometry.h"
#include "common/imaging/screen.h"

namespace sonofold {

// The edge of the tissue in one view. Empty if the tissue fills the view.
std::vector<cv::Point> FindFan(const cv::Mat1b& view, const Ground& ground);

// How many pixels `point` lies within the area's tissue. Negative outside it.
double DepthInTissue(const ScanArea& area, SourcePoint point);

// A 0/255 mask of the area's box, marked where there is no tissue. The area must have a fan.
cv::Mat1b OutsideFan(const ScanArea& area);

// As a share of the tissue's mean grey. The networks take black for a lesion, and with the mean
// itself they mark more normal scans.
inline constexpr double kCornerShade = 0.5;

// `grey` with each area's empty corners in that shade.
cv::Mat WithFansFilled(const cv::Mat& grey, std::span<const ScanArea> areas);

}  // namespace sonofold
