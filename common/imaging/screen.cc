#include "common/imaging/screen.h"

#include <algorithm>
#include <array>
#include <opencv2/geometry.hpp>
#include <opencv2/imgproc.hpp>
#include <optional>
#include <span>
#include <utility>

#include "common/imaging/colour.h"
#include "common/imaging/network_input.h"
#include "common/imaging/seams.h"

namespace sonofold {
namespace {

constexpr double kCompressionNoise = 2;  // Grey levels.
constexpr double kMaxGrabberNoise = 8;
constexpr double kInkContrast = 80;      // Text and marks differ from the frame by more than this.
constexpr int kGridSide = 128;           // Tissue is first looked for in so many cells a side.
constexpr double kMinFrameShare = 0.03;  // Of a side. Less is the scan's own dark edge.

bool IsPlain(const cv::Mat& line) {
  double darkest = 0;
  double brightest = 0;
  cv::minMaxIdx(line, &darkest, &brightest);
  return brightest - darkest <= kCompressionNoise;
}

// Every fourth row is enough to tell.
int CommonestShade(const cv::Mat1b& grey) {
  std::array<int, 256> counts{};
  for (int y = 0; y < grey.rows; y += 4) {
    for (const uint8_t shade : std::span(grey[y], grey.cols)) ++counts[shade];
  }
  return static_cast<int>(std::ranges::max_element(counts) - counts.begin());
}

// A title bar or a menu: text on one shade, which noise or compression has roughened.
bool IsPanel(const cv::Mat1b& patch, double noise) {
  if (std::min(patch.rows, patch.cols) < kMinViewSide) return true;
  const int shade = CommonestShade(patch);
  const double spread = kCompressionNoise + 2 * noise;
  cv::Mat alike;
  cv::inRange(patch, shade - spread, shade + spread, alike);
  const bool long_and_thin =
      std::max(patch.rows, patch.cols) > 4 * std::min(patch.rows, patch.cols);
  return shade > 8 && MarkedShare(alike) > (long_and_thin ? 0.4 : 0.75);
}

// The shade and deviation of a strip, if it is nothing but noise. Unlike speckle, that differs as
// much from one pixel to the next as from end to end.
std::optional<Ground> AsNoise(const cv::Mat1b& strip) {
  cv::Scalar mean;
  cv::Scalar deviation;
  cv::meanStdDev(strip, mean, deviation);
  const cv::Mat upper = strip.rowRange(0, strip.rows - 2);
  const double step =
      cv::norm(upper, strip.rowRange(2, strip.rows)) / std::sqrt(2.0 * upper.size().area());
  if (deviation[0] < 0.5 || deviation[0] > kMaxGrabberNoise || step < 0.85 * deviation[0]) {
    return std::nullopt;
  }
  return Ground{cvRound(mean[0]), deviation[0]};
}

// Boxes well inside the patches of speckle. Text has the ground's shade between its strokes, and a
// title bar is flat.
std::vector<cv::Rect> TissueCores(const cv::Mat1b& contrast, double noise) {
  const cv::Size grid = ShrinkToFit(contrast.size(), kGridSide);
  cv::Mat steps;
  cv::absdiff(contrast.rowRange(2, contrast.rows), contrast.rowRange(0, contrast.rows - 2), steps);
  cv::Mat tissue =
      (Resample(contrast > 0, grid) > 200) & (Resample(steps > 1.2 * noise, grid) > 70);
  const int cell = cvCeil(1.0 * contrast.cols / grid.width);
  const int erosion = cell > 10 ? 1 : 2;
  cv::erode(tissue, tissue, cv::Mat(), {-1, -1}, erosion);

  std::vector<std::vector<cv::Point>> patches;
  cv::findContours(tissue, patches, cv::RETR_EXTERNAL, cv::CHAIN_APPROX_SIMPLE);
  const auto scaled = [&](cv::Point at) {
    return cv::Point(at.x * contrast.cols / grid.width, at.y * contrast.rows / grid.height);
  };
  std::vector<cv::Rect> cores;
  for (const std::vector<cv::Point>& patch : patches) {
    const cv::Rect cells = cv::boundingRect(patch);
    const cv::Rect core(scaled(cells.tl()), scaled(cells.br()));
    if (std::min(core.width, core.height) + 2 * erosion * cell >= kMinViewSide)
      cores.push_back(core);
  }
  return cores;
}

// Whether `line`, which lies beside `inner`, is still part of the scan. The frame begins at a plain
// line, at ink on a bare ground, or where the echoes stop at once and only JPEG's ringing goes on.
bool ContinuesScan(const cv::Mat1b& contrast, cv::Rect line, cv::Rect inner) {
  if ((line & cv::Rect({}, contrast.size())) != line) return false;
  const uint8_t* pixel = &contrast(line.tl());
  const ptrdiff_t inward = &contrast(inner.tl()) - pixel;
  const size_t along = line.height == 1 ? 1 : contrast.step[0];
  const int length = line.area();
  int darkest = 255, brightest = 0, sum = 0, inner_sum = 0, lit = 0, ink = 0, on_tissue = 0;
  for (int i = 0; i < length; ++i, pixel += along) {
    darkest = std::min<int>(darkest, *pixel);
    brightest = std::max<int>(brightest, *pixel);
    sum += *pixel;
    inner_sum += pixel[inward];
    lit += *pixel > 0 ? 1 : 0;
    ink += *pixel > kInkContrast ? 1 : 0;
    on_tissue += *pixel > 0 && pixel[inward] > 0 ? 1 : 0;
  }
  if (brightest - darkest <= kCompressionNoise ||
      inner_sum >= 3 * sum + kCompressionNoise * length) {
    return false;
  }
  if (lit - ink >= 3 * ink || lit >= length * 3 / 4) return true;
  // The skin of a fan is as bright as ink, but it lies on tissue.
  return line.y < inner.y && 6 * lit > length && 10 * on_tissue > 9 * lit;
}

cv::Rect Grow(cv::Rect box, const cv::Mat1b& contrast) {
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

// A view starts with the skin. Echoes that fade in, below a view, are the depths of that view.
bool IsDepthOf(cv::Rect lower, cv::Rect upper, const cv::Mat1b& contrast) {
  if (lower.y <= upper.y ||
      std::min(lower.br().x, upper.br().x) - std::max(lower.x, upper.x) <= lower.width / 2) {
    return false;
  }
  return cv::mean(contrast(cv::Rect(lower.x, lower.y, lower.width, 6)))[0] < 12;
}

void Merge(std::vector<cv::Rect>& patches, const cv::Mat1b& contrast) {
  for (size_t i = 0; i < patches.size(); ++i) {
    for (size_t j = 0; j < patches.size(); ++j) {
      if (i == j ||
          ((patches[i] & patches[j]).empty() && !IsDepthOf(patches[j], patches[i], contrast))) {
        continue;
      }
      patches[i] |= patches[j];
      patches.erase(patches.begin() + static_cast<int>(j));
      return Merge(patches, contrast);
    }
  }
}

// Below a bare scan there is often only darkness and a caption, so the bottom shows no frame.
bool IsBare(const std::vector<cv::Rect>& patches, cv::Size picture) {
  return patches.size() == 1 && patches[0].y <= kMinFrameShare * picture.height &&
         picture.width - patches[0].width <= kMinFrameShare * picture.width;
}

}  // namespace

Ground FindGround(const cv::Mat1b& grey) {
  // A noisy ground shows in the lower part of both sides, where no title bar or text reaches.
  if (std::min(grey.rows, grey.cols) >= kGridSide) {
    const cv::Mat1b lower = grey.rowRange(grey.rows / 4, grey.rows * 3 / 4);
    const std::optional<Ground> left = AsNoise(lower.colRange(0, 4));
    const std::optional<Ground> right = AsNoise(lower.colRange(grey.cols - 4, grey.cols));
    if (left && right && std::abs(left->shade - right->shade) <= 1) return *left;
  }
  return {CommonestShade(grey)};  // A frame is one shade.
}

cv::Mat1b ContrastWith(const Ground& ground, const cv::Mat1b& grey) {
  cv::Mat1b contrast;
  cv::absdiff(grey, ground.shade, contrast);
  if (ground.noise == 0) return contrast;
  cv::Mat1b smooth;
  cv::medianBlur(grey, smooth, 5);
  cv::absdiff(smooth, ground.shade, smooth);
  return contrast.setTo(0, (smooth <= 1 + 0.6 * ground.noise) & (contrast < 3 + 5 * ground.noise));
}

cv::Rect WithoutPlainBorder(const cv::Mat1b& grey) {
  cv::Range rows(0, grey.rows);
  while (!rows.empty() && IsPlain(grey.row(rows.start))) ++rows.start;
  while (!rows.empty() && IsPlain(grey.row(rows.end - 1))) --rows.end;
  if (rows.empty()) return {};
  const cv::Mat band = grey.rowRange(rows);
  cv::Range columns(0, grey.cols);
  while (!columns.empty() && IsPlain(band.col(columns.start))) ++columns.start;
  while (!columns.empty() && IsPlain(band.col(columns.end - 1))) --columns.end;
  if (columns.empty()) return {};
  return {columns.start, rows.start, columns.size(), rows.size()};
}

std::vector<cv::Rect> FindPatches(const cv::Mat1b& grey, const Ground& ground) {
  const cv::Mat1b contrast = ContrastWith(ground, grey);
  std::vector<cv::Rect> patches = TissueCores(contrast, ground.noise);
  if (!IsBare(patches, grey.size())) {
    std::ranges::sort(patches, std::greater(), &cv::Rect::area);
    std::vector<cv::Rect> grown;
    for (const cv::Rect core : patches) {
      const auto holds = [&](cv::Rect patch) { return (patch & core) == core; };
      if (std::ranges::none_of(grown, holds)) grown.push_back(Grow(core, contrast));
    }
    patches = std::move(grown);
    Merge(patches, contrast);
    std::erase_if(patches, [&](cv::Rect patch) { return IsPanel(contrast(patch), ground.noise); });
  }
  if (IsBare(patches, grey.size())) return {{{}, grey.size()}};
  return patches;
}

}  // namespace sonofold
