#include "common/imaging/fan.h"

#include <algorithm>
#include <opencv2/geometry.hpp>
#include <opencv2/imgproc.hpp>

#include "common/imaging/network_input.h"

namespace sonofold {
namespace {

constexpr int kMapSide = 400;
constexpr double kMinCornerShare = 0.01;  // Of the view, for the empty corners together.

// Whether a small square is nearly all ground.
bool IsEmpty(const cv::Mat1b& square, const Ground& ground) {
  return 10 * cv::countNonZero(ContrastWith(ground, square) > 3) < square.size().area();
}

// The largest patch of echoes, without the text and marks that touch it.
std::vector<cv::Point> Echoes(const cv::Mat1b& lit) {
  cv::Mat solid;
  cv::morphologyEx(lit > 127, solid, cv::MORPH_OPEN, cv::Mat(), {-1, -1}, 2);
  std::vector<std::vector<cv::Point>> patches;
  cv::findContours(solid, patches, cv::RETR_EXTERNAL, cv::CHAIN_APPROX_NONE);
  if (patches.empty()) return {};
  return std::ranges::max(patches, {}, [](const auto& patch) { return cv::contourArea(patch); });
}

}  // namespace

std::vector<cv::Point> FindFan(const cv::Mat1b& view, const Ground& ground) {
  // The skin lights the top of a linear scan from side to side. A steered one has one empty corner.
  const cv::Size corner(std::max(4, view.cols / 20), std::max(4, view.rows / 12));
  if (!IsEmpty(view({{0, 0}, corner}), ground) &&
      !IsEmpty(view({{view.cols - corner.width, 0}, corner}), ground)) {
    return {};
  }
  const cv::Size map = ShrinkToFit(view.size(), kMapSide);
  const std::vector<cv::Point> echoes = Echoes(Resample(ContrastWith(ground, view) > 2, map));
  if (echoes.empty()) return {};

  // The hull bridges a dark lesion at the fan's side, but must not bridge the hollow of a convex
  // probe. Where the echoes fade with depth, the black below them is tissue too.
  std::vector<cv::Point> hull;
  cv::convexHull(echoes, hull);
  cv::Mat1b tissue = cv::Mat1b::zeros(map);
  cv::fillConvexPoly(tissue, hull, 255);
  const bool lit_to_the_bottom = tissue(map.height * 19 / 20, map.width / 2) > 0;
  std::vector<int> first(map.width, map.height);
  for (const cv::Point at : echoes) first[at.x] = std::min(first[at.x], at.y);
  const auto [left, right] = std::ranges::minmax(hull, {}, [](cv::Point at) { return at.x; });
  for (int x = left.x; x <= right.x; ++x) {
    int top = 0;
    while (top < map.height && tissue(top, x) == 0) ++top;
    if (top < map.height / 8) top = std::min(first[x], map.height / 4);
    tissue.col(x).rowRange(0, top) = 0;
    if (!lit_to_the_bottom) tissue.col(x).rowRange(top, map.height) = 255;
  }
  if (map.area() - cv::countNonZero(tissue) < kMinCornerShare * map.area()) return {};

  std::vector<std::vector<cv::Point>> edges;
  cv::findContours(tissue, edges, cv::RETR_EXTERNAL, cv::CHAIN_APPROX_SIMPLE);
  std::vector<cv::Point> fan;
  cv::approxPolyDP(std::ranges::max(edges, {}, &std::vector<cv::Point>::size), fan, 1, true);
  for (cv::Point& at : fan) {
    at = {at.x * (view.cols - 1) / (map.width - 1), at.y * (view.rows - 1) / (map.height - 1)};
  }
  return fan;
}

double DepthInTissue(const ScanArea& area, SourcePoint point) {
  const cv::Point2d at(point.x + 0.5, point.y + 0.5);  // From the image's outer corner.
  if (!cv::Rect2d(area.box).contains(at)) return -1;
  if (area.fan.empty()) {
    return std::min(
        {at.x - area.box.x, at.y - area.box.y, area.box.br().x - at.x, area.box.br().y - at.y});
  }
  return 0.5 + cv::pointPolygonTest(area.fan, cv::Point2d(point.x, point.y), /*measureDist=*/true);
}

cv::Mat1b OutsideFan(const ScanArea& area) {
  cv::Mat1b outside(area.box.size(), 255);
  cv::fillPoly(outside, std::vector(1, area.fan), 0, cv::LINE_8, 0, -area.box.tl());
  return outside;
}

cv::Mat WithFansFilled(const cv::Mat& grey, std::span<const ScanArea> areas) {
  cv::Mat filled = grey;
  for (const ScanArea& area : areas) {
    if (area.fan.empty()) continue;
    if (filled.data == grey.data) filled = grey.clone();
    const cv::Mat1b outside = OutsideFan(area);
    filled(area.box).setTo(cv::mean(grey(area.box), ~outside) * kCornerShade, outside);
  }
  return filled;
}

}  // namespace sonofold
