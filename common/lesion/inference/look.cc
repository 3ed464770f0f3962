#include "common/lesion/inference/look.h"

#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>

#include "common/imaging/network_input.h"
#include "common/nn/graph/graph.h"

namespace sonofold {
namespace {

// Trained networks depend on these.
constexpr double kMaxStretch = 1.6;
constexpr double kMinWindowShare = 0.15;  // Of the scan's shorter side. Less shows only speckle.
constexpr double kPeakHeight = 3.5;
constexpr double kPeakWidth = 0.1;  // As a share of the input's side.

// In units of a pixel's width.
cv::Size2d TrueShape(cv::Size2d size, const ScanArea& area) {
  return {size.width, size.height * area.pixel_aspect};
}

double ShorterSide(const ScanArea& area) {
  const cv::Size2d shape = TrueShape(area.box.size(), area);
  return std::min(shape.width, shape.height);
}

// A window of about the true `shape` round `centre`, slid and then cut to fit the scan.
Transform View(const Lens& lens, ScanArea area, cv::Point2d centre, cv::Size2d shape) {
  const cv::Rect scan = area.box;
  const double least = cvCeil(kMinWindowShare * ShorterSide(area));
  const int width = std::clamp(cvRound(std::max(shape.width, least)), 1, scan.width);
  const int height =
      std::clamp(cvRound(std::max(shape.height, least) / area.pixel_aspect), 1, scan.height);
  area.box = {std::clamp(cvRound(centre.x - width / 2.0), scan.x, scan.br().x - width),
              std::clamp(cvRound(centre.y - height / 2.0), scan.y, scan.br().y - height), width,
              height};
  return FitToSquare(area, lens.side, kMaxStretch);
}

}  // namespace

Look WideLook(const Lens& lens, const ScanArea& area, SourcePoint point) {
  return {View(lens, area, {point.x, point.y}, {ShorterSide(area), ShorterSide(area)}), point};
}

Look CloseLook(const Lens& lens, const ScanArea& area, cv::Rect2d box, SourcePoint point) {
  // Halfway between the box's shape and a square, so that a flat lesion keeps its surroundings.
  const auto [width, height] = TrueShape(box.size(), area);
  const double squaring = std::pow(height / width, 0.25);
  const cv::Size2d window(width * std::max(1.1, lens.context * squaring),
                          height * std::max(1.1, lens.context / squaring));
  return {View(lens, area, (box.tl() + box.br()) / 2, window), point};
}

Look CloseLook(const Lens& lens, const ScanArea& area, const Region& lesion) {
  cv::Point innermost;
  cv::minMaxLoc(Depth(lesion), nullptr, nullptr, nullptr, &innermost);
  innermost += lesion.box.tl();
  return CloseLook(lens, area, lesion.box, {1.0 * innermost.x, 1.0 * innermost.y});
}

cv::Mat MakeLookInput(const Lens& lens, const cv::Mat& grey, const Look& look) {
  const NetworkPoint point = look.view.ToNetwork(look.point);
  cv::Mat_<float> peak(lens.side, lens.side);
  for (int y = 0; y < lens.side; ++y) {
    float* row = peak[y];
    for (int x = 0; x < lens.side; ++x) {
      row[x] = static_cast<float>(cv::normL2Sqr<double>(cv::Point2d(x - point.x, y - point.y)));
    }
  }
  cv::sqrt(peak, peak);
  cv::exp(peak / (-kPeakWidth * lens.side), peak);
  cv::Mat marker;
  peak.convertTo(marker, CV_8U, kPeakHeight / nn::kInputScale, nn::kInputZero);
  cv::Mat input;
  cv::merge(std::vector{MakeNetworkInput(grey, look.view, lens.side), marker}, input);
  return input;
}

cv::Mat ChancesInWindow(const cv::Mat& chances, const Look& look) {
  return Resample(chances(look.view.network), look.view.source.size());
}

std::optional<Region> LesionInWindow(const cv::Mat& chances_in_window, const Look& look) {
  const cv::Rect window = look.view.source;
  return RegionAt(FillContours(FindContours(chances_in_window > 127, window.tl())), look.point,
                  window.size());
}

}  // namespace sonofold
