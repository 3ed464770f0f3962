#include "tools/commands/train/framing.h"

#include <algorithm>
#include <array>
#include <opencv2/imgproc.hpp>

#include "common/imaging/fan.h"
#include "common/imaging/network_input.h"

namespace sonofold {
namespace {

// As shares of the scan's width.
constexpr double kLesionMargin = 0.04;
constexpr double kLeastNormalStrip = 0.28;
constexpr double kLeastMirroredStrip = 0.13;

// The columns to the left and to the right of all lesions.
std::array<cv::Range, 2> ClearStrips(const cv::Mat& mask) {
  const cv::Rect marked = MarkedBox(mask);
  if (marked.empty()) return {cv::Range(0, mask.cols), cv::Range(0, mask.cols)};
  const int margin = cvRound(kLesionMargin * mask.cols);
  return {cv::Range(0, std::max(0, marked.x - margin)),
          cv::Range(std::min(mask.cols, marked.br().x + margin), mask.cols)};
}

// Those columns, mirrored again and again to either side.
cv::Mat Mirrored(const cv::Mat& image, cv::Range columns, int left, int right) {
  cv::Mat wide;
  cv::copyMakeBorder(image.colRange(columns), wide, 0, 0, left, right,
                     cv::BORDER_REFLECT | cv::BORDER_ISOLATED);
  return wide;
}

}  // namespace

MaskedScan WithoutLesions(const MaskedScan& scan) {
  const cv::Range strip = std::ranges::max(ClearStrips(scan.mask), {}, &cv::Range::size);
  if (strip.size() < kLeastNormalStrip * scan.grey.cols) return scan;
  return {Mirrored(scan.grey, strip, strip.start, scan.grey.cols - strip.end),
          cv::Mat::zeros(scan.grey.size(), CV_8U)};
}

MaskedScan Widen(const MaskedScan& scan, Random& random) {
  const int extra = cvRound(scan.grey.rows * random.LogUniform(1, 2)) - scan.grey.cols;
  if (extra < 2) return scan;
  const int left = random.Between(1, extra - 1);
  // Where there is too little clear tissue, and now and then anyway, the lesion comes again.
  std::array<cv::Range, 2> strips = ClearStrips(scan.mask);
  const bool again = random.Chance(0.2);
  for (cv::Range& strip : strips) {
    if (again || strip.size() < kLeastMirroredStrip * scan.grey.cols) strip = {0, scan.grey.cols};
  }
  const auto widened = [&](const cv::Mat& image) {
    const cv::Mat after = Mirrored(image, strips[1], 0, extra - left);
    cv::Mat wide;
    cv::hconcat(std::vector{Mirrored(image, strips[0], left, 0).colRange(0, left), image,
                            after.colRange(strips[1].size(), after.cols)},
                wide);
    return wide;
  };
  return {widened(scan.grey), widened(scan.mask)};
}

void CutToFan(MaskedScan& scan, Random& random) {
  const double middle = 0.5 + random.Normal(0.04);
  const double top = random.Uniform(0.22, 0.46);  // Half of the width at the skin.
  const double spread = (0.5 - top) * random.Uniform(0.9, 2);
  const double curve = random.Chance(0.5) ? random.Uniform(0.2, 0.9) : 0;
  cv::Mat1b outside(scan.grey.size());
  for (int row = 0; row < outside.rows; ++row) {
    const double y = 1.0 * row / outside.rows;
    for (int column = 0; column < outside.cols; ++column) {
      const double x = std::abs(1.0 * column / outside.cols - middle);
      const bool seen =
          x < top + y * spread && y >= curve * (top * top - x * x) && y < 1 - curve * x * x;
      outside(row, column) = seen ? 0 : 255;
    }
  }
  // The services fill the corners of a fan that they recognise, and leave any other's black.
  scan.grey.setTo(random.Chance(0.5) ? cv::mean(scan.grey, ~outside) * kCornerShade : cv::Scalar(),
                  outside);
  scan.mask.setTo(0, outside);
}

MaskedScan SideBySide(const MaskedScan& left, const MaskedScan& right, Random& random) {
  const int height = left.grey.rows;
  const cv::Size size(cvCeil(1.0 * right.grey.cols * height / right.grey.rows), height);
  const int gap = random.Chance(0.5) ? 0 : random.Between(1, 1 + height / 30);
  const auto joined = [&](const cv::Mat& first, const cv::Mat& second) {
    cv::Mat both;
    cv::copyMakeBorder(first, both, 0, 0, 0, gap + size.width, cv::BORDER_CONSTANT);
    Resample(second, size).copyTo(both.colRange(both.cols - size.width, both.cols));
    return both;
  };
  return {joined(left.grey, right.grey), joined(left.mask, right.mask) > 127};
}

}  // namespace sonofold
