#include "common/lesion/region.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>

namespace sonofold {

std::vector<Contour> FindContours(const cv::Mat& mask) {
  std::vector<Contour> contours;
  const cv::Rect marked = cv::boundingRect(mask);
  if (marked.empty()) return contours;
  cv::findContours(mask(marked), contours, cv::RETR_EXTERNAL, cv::CHAIN_APPROX_NONE, marked.tl());
  return contours;
}

std::vector<Region> FillContours(std::vector<Contour> contours, double min_area) {
  std::vector<Region> regions;
  for (Contour& contour : contours) {
    const cv::Rect box = cv::boundingRect(contour);
    cv::Mat pixels = cv::Mat::zeros(box.size(), CV_8U);
    cv::fillPoly(pixels, std::vector<Contour>{contour}, 255, cv::LINE_8, 0, -box.tl());
    const int area = cv::countNonZero(pixels);
    if (area >= min_area) regions.push_back({std::move(contour), box, pixels, area});
  }
  std::ranges::stable_sort(regions, std::greater(), &Region::area);
  return regions;
}

std::vector<Region> FindRegions(const cv::Mat& mask, double min_area) {
  return FillContours(FindContours(mask), min_area);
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
