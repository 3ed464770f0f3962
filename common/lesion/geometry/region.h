// A mask, split into its separate lesions.

#pragma once

#include <opencv2/core/mat.hpp>
#include <optional>
#include <span>
#include <vector>

#include "common/base/random.h"
#include "common/imaging/geometry.h"

namespace sonofold {

using Contour = std::vector<cv::Point>;  // Every boundary pixel, in order.

// One 8-connected part of a mask, with its holes filled. In source pixels.
struct Region {
  Contour contour;
  cv::Rect box;
  cv::Mat pixels;  // 0/255, of the box's size.
  int area = 0;
};

// The least box that holds all of a mask's marks.
cv::Rect MarkedBox(const cv::Mat& mask);

// The parts of `mask` that have at least `min_area` pixels, largest first.
std::vector<Region> FindRegions(const cv::Mat& mask, double min_area = 0);

// Its two halves. The first is cheap, for callers who must count the parts before filling them.
// `origin` is where the mask's top left pixel lies in the source.
std::vector<Contour> FindContours(const cv::Mat& mask, cv::Point origin = {});
std::vector<Region> FillContours(std::vector<Contour> contours, double min_area = 0);

// The region that holds `point`, or else the nearest if it is within 2% of the longer side of
// `view`.
std::optional<Region> RegionAt(std::vector<Region> regions, SourcePoint point, cv::Size view);

// Each pixel's distance from the outside, as floats of the box's size.
cv::Mat Depth(const Region& region);

// Any pixel that is at least `share` as deep in the region as its innermost.
SourcePoint PointWithin(const Region& region, double share, Random& random);

// A 0/255 mask of `size` that holds `regions`.
cv::Mat PaintRegions(std::span<const Region> regions, cv::Size size);

// The same for the part of `region` that lies within `window`, at the window's size.
cv::Mat PaintWithin(const Region& region, cv::Rect window);

// Twice the overlap over the sum of the areas. 1 if both masks are empty.
double Dice(const cv::Mat& a, const cv::Mat& b);

}  // namespace sonofold
