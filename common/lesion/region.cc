#include "common/lesion/region.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>

namespace sonofold {

std::vector<std::vector<cv::Point>> FindContours(const cv::Mat& mask) {
  std::vector<std::vector<cv::Point>> contours;
  const cv::Rect marked = cv::boundingRect(mask);
  if (marked.empty()) return contours;
  cv::findContours(mask(marked), contours, cv::RETR_EXTERNAL, cv::CHAIN_APPROX_NONE, marked.tl());
  return contours;
}

Region FillContour(std::vector<cv::Point> contour) {
  const cv::Rect box = cv::boundingRect(contour);
  cv::Mat pixels = cv::Mat::zeros(box.size(), CV_8U);
  cv::fillPoly(pixels, std::vector{contour}, 255, cv::LINE_8, 0, -box.tl());
  return {std::move(contour), box, pixels, cv::countNonZero(pixels)};
}

std::vector<Region> FindRegions(const cv::Mat& mask, double min_area) {
  std::vector<Region> regions;
  for (std::vector<cv::Point>& contour : FindContours(mask)) {
    Region region = FillContour(std::move(contour));
    if (region.area >= min_area) regions.push_back(std::move(region));
  }
  std::ranges::stable_sort(regions, std::greater(), &Region::area);
  return regions;
}

cv::Mat PaintRegions(std::span<const Region> regions, cv::Size size) {
  cv::Mat mask = cv::Mat::zeros(size, CV_8U);
  for (const Region& region : regions) mask(region.box).setTo(255, region.pixels);
  return mask;
}

double Dice(const cv::Mat& a, const cv::Mat& b) {
  const int total = cv::countNonZero(a) + cv::countNonZero(b);
  return total == 0 ? 1 : 2.0 * cv::countNonZero(a & b) / total;
}

}  // namespace sonofold
