#include "common/imaging/scan_area.h"

#include <algorithm>
#include <array>
#include <opencv2/imgproc.hpp>
#include <span>
#include <utility>

#include "common/imaging/network_input.h"

namespace sonofold {
namespace {

constexpr double kCompressionNoise = 2;  // Grey levels.
constexpr double kInkContrast = 80;      // Text and marks differ from the frame by more than this.
constexpr int kGridSide = 128;           // Tissue is first looked for in so many cells a side.
constexpr double kMinViewShare = 0.5;    // A second view is about as large as the first.
constexpr double kMinFrameShare = 0.03;  // Of a side. Less is the scan's own dark edge.

bool IsPlain(const cv::Mat& line) {
  double darkest = 0;
  double brightest = 0;
  cv::minMaxIdx(line, &darkest, &brightest);
  return brightest - darkest <= kCompressionNoise;
}

cv::Rect WithoutPlainBorder(const cv::Mat& grey) {
  cv::Range rows(0, grey.rows);
  while (!rows.empty() && IsPlain(grey.row(rows.start))) ++rows.start;
  while (!rows.empty() && IsPlain(grey.row(rows.end - 1))) --rows.end;
  if (rows.empty()) return {{}, grey.size()};
  const cv::Mat band = grey.rowRange(rows);
  cv::Range columns(0, grey.cols);
  while (!columns.empty() && IsPlain(band.col(columns.start))) ++columns.start;
  while (!columns.empty() && IsPlain(band.col(columns.end - 1))) --columns.end;
  if (columns.empty()) return {{}, grey.size()};
  return {columns.start, rows.start, columns.size(), rows.size()};
}

// A frame is one shade, and so the commonest. Every fourth row is enough to tell.
int FrameShade(const cv::Mat& grey) {
  std::array<int, 256> counts{};
  for (int y = 0; y < grey.rows; y += 4) {
    for (const uint8_t shade : std::span(grey.ptr(y), grey.cols)) ++counts[shade];
  }
  return static_cast<int>(std::ranges::max_element(counts) - counts.begin());
}

// Boxes well inside the large patches of speckle. Text has the frame's shade between its strokes,
// and a title bar is flat.
std::vector<cv::Rect> TissueCores(const cv::Mat& grey, const cv::Mat& contrast) {
  const cv::Size grid = ShrinkToFit(grey.size(), kGridSide);
  const cv::Mat varies = grey.colRange(1, grey.cols) != grey.colRange(0, grey.cols - 1);
  cv::Mat tissue = (Resample(contrast > 0, grid) > 200) & (Resample(varies, grid) > 50);
  cv::erode(tissue, tissue, cv::Mat(), {-1, -1}, 2);

  cv::Mat labels;
  cv::Mat_<int> stats;
  cv::Mat centres;
  const int count = cv::connectedComponentsWithStats(tissue, labels, stats, centres);
  std::vector<cv::Rect> cores;
  for (int i = 1; i < count; ++i) {
    if (stats(i, cv::CC_STAT_AREA) <
        kMinViewShare * cv::norm(stats.col(cv::CC_STAT_AREA).rowRange(1, count), cv::NORM_INF)) {
      continue;
    }
    const auto scaled = [&](int x, int y) {
      return cv::Point(x * grey.cols / grid.width, y * grey.rows / grid.height);
    };
    const int left = stats(i, cv::CC_STAT_LEFT);
    const int top = stats(i, cv::CC_STAT_TOP);
    cores.emplace_back(scaled(left, top), scaled(left + stats(i, cv::CC_STAT_WIDTH),
                                                 top + stats(i, cv::CC_STAT_HEIGHT)));
  }
  return cores;
}

// Whether `line`, which lies beside `inner`, is still part of the scan. The frame begins at a plain
// line, at ink on a bare ground, or where the echoes stop at once and only JPEG's ringing goes on.
bool ContinuesScan(const cv::Mat& contrast, cv::Rect line, cv::Rect inner) {
  if ((line & cv::Rect({}, contrast.size())) != line) return false;
  const cv::Mat values = contrast(line).clone();
  if (IsPlain(values)) return false;
  const int ink = cv::countNonZero(values > kInkContrast);
  const int faint = cv::countNonZero(values) - ink;
  if (faint < 3 * ink && faint + ink < line.area() * 3 / 4) return false;
  return cv::mean(contrast(inner))[0] < 3 * cv::mean(values)[0] + kCompressionNoise;
}

cv::Rect Grow(cv::Rect box, const cv::Mat& contrast) {
  const auto widen = [&](cv::Rect edge, cv::Point step) {
    for (; ContinuesScan(contrast, edge + step, edge); edge += step) box |= edge + step;
  };
  for (cv::Rect before; std::exchange(before, box) != box;) {
    widen({box.x, box.y, box.width, 1}, {0, -1});
    widen({box.x, box.y, 1, box.height}, {-1, 0});
    widen({box.br().x - 1, box.y, 1, box.height}, {1, 0});
    widen({box.x, box.br().y - 1, box.width, 1}, {0, 1});
  }
  return box;
}

// Below a bare scan there is often only darkness and a caption, so the bottom shows no frame.
bool IsFramed(const std::vector<cv::Rect>& views, cv::Size picture) {
  if (views.size() != 1) return !views.empty();
  return views[0].y > kMinFrameShare * picture.height ||
         picture.width - views[0].width > kMinFrameShare * picture.width;
}

}  // namespace

std::vector<cv::Rect> FindScanAreas(const cv::Mat& grey) {
  const cv::Rect content = WithoutPlainBorder(grey);
  if (std::min(content.width, content.height) < kGridSide) return {content};
  const cv::Mat inside = grey(content);
  cv::Mat contrast;
  cv::absdiff(inside, FrameShade(inside), contrast);

  const std::vector<cv::Rect> cores = TissueCores(inside, contrast);
  if (!IsFramed(cores, inside.size())) return {content};
  std::vector<cv::Rect> views;
  for (const cv::Rect& core : cores) {
    const cv::Rect view = Grow(core, contrast);
    const auto same =
        std::ranges::find_if(views, [&](cv::Rect other) { return !(view & other).empty(); });
    same == views.end() ? views.emplace_back(view) : * same |= view;
  }
  if (!IsFramed(views, inside.size())) return {content};
  for (cv::Rect& view : views) view += content.tl();
  std::ranges::stable_sort(views, {}, &cv::Rect::x);
  return views;
}

}  // namespace sonofold
