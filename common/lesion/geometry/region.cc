#include "common/lesion/geometry/region.h"

#include <algorithm>
#include <opencv2/geometry.hpp>
#include <opencv2/imgproc.hpp>

namespace sonofold {

cv::Rect MarkedBox(const cv::Mat& mask) {
  // Most rows are blank, and OpenCV is slow to see it.
  const std::vector<uint8_t> blank(mask.cols);
  const auto is_blank = [&](int y) { return std::equal(blank.begin(), blank.end(), mask.ptr(y)); };
  cv::Range rows(0, mask.rows);
  while (!rows.empty() && is_blank(rows.start)) ++rows.start;
  while (!rows.empty() && is_blank(rows.end - 1)) --rows.end;
  if (rows.empty()) return {};
  return cv::boundingRect(mask.rowRange(rows)) + cv::Point(0, rows.start);
}

std::vector<Contour> FindContours(const cv::Mat& mask, cv::Point origin) {
  std::vector<Contour> contours;
  const cv::Rect marked = MarkedBox(mask);
  if (marked.empty()) return contours;
  cv::findContours(mask(marked), contours, cv::RETR_EXTERNAL, cv::CHAIN_APPROX_NONE,
                   marked.tl() + origin);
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

std::optional<Region> RegionAt(std::vector<Region> regions, SourcePoint point, cv::Size view) {
  const double reach = 0.02 * std::max(view.width, view.height);
  const auto distance_outside = [&](const Region& region) {
    return -cv::pointPolygonTest(region.contour, cv::Point2d(point.x, point.y), true);
  };
  const auto nearest = std::ranges::min_element(regions, {}, distance_outside);
  if (nearest == regions.end() || distance_outside(*nearest) > reach) return std::nullopt;
  return std::move(*nearest);
}

cv::Mat Depth(const Region& region) {
  cv::Mat framed;
  cv::copyMakeBorder(region.pixels, framed, 1, 1, 1, 1, cv::BORDER_CONSTANT | cv::BORDER_ISOLATED);
  cv::Mat depth;
  cv::distanceTransform(framed, depth, cv::DIST_L2, cv::DIST_MASK_3);
  return depth({{1, 1}, region.box.size()});
}

SourcePoint PointWithin(const Region& region, double share, Random& random) {
  const cv::Mat depth = Depth(region);
  std::vector<cv::Point> deep;
  cv::findNonZero(depth >= share * cv::norm(depth, cv::NORM_INF), deep);
  const cv::Point point = deep[random.Between(0, static_cast<int>(deep.size()) - 1)];
  return {1.0 * region.box.x + point.x, 1.0 * region.box.y + point.y};
}

cv::Mat PaintRegions(std::span<const Region> regions, cv::Size size) {
  cv::Mat mask = cv::Mat::zeros(size, CV_8U);
  for (const Region& region : regions) mask(region.box).setTo(255, region.pixels);
  return mask;
}

cv::Mat PaintWithin(const Region& region, cv::Rect window) {
  cv::Mat mask = cv::Mat::zeros(window.size(), CV_8U);
  const cv::Rect shared = window & region.box;
  if (!shared.empty()) region.pixels(shared - region.box.tl()).copyTo(mask(shared - window.tl()));
  return mask;
}

double Dice(const cv::Mat& a, const cv::Mat& b) {
  const int total = cv::countNonZero(a) + cv::countNonZero(b);
  return total == 0 ? 1 : 2.0 * cv::countNonZero(a & b) / total;
}

}  // namespace sonofold
