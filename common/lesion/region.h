// A mask, split into its separate lesions.

#pragma once

#include <opencv2/core/mat.hpp>
#include <span>
#include <vector>

namespace sonofold {

using Contour = std::vector<cv::Point>;  // Every boundary pixel, in order.

// One 8-connected part of a mask, with its holes filled. In source pixels.
struct Region {
  Contour contour;
  cv::Rect box;
  cv::Mat pixels;  // 0/255, of the box's size.
  int area = 0;
};

// The parts of `mask` that have at least `min_area` pixels, largest first.
std::vector<Region> FindRegions(const cv::Mat& mask, double min_area = 0);

// Its two halves. The first is cheap, for callers who must count the parts before filling them.
std::vector<Contour> FindContours(const cv::Mat& mask);
std::vector<Region> FillContours(std::vector<Contour> contours, double min_area = 0);

// A 0/255 mask of `size` that holds `regions`.
cv::Mat PaintRegions(std::span<const Region> regions, cv::Size size);

// Twice the overlap over the sum of the areas. 1 if both masks are empty.
double Dice(const cv::Mat& a, const cv::Mat& b);

}  // namespace sonofold
