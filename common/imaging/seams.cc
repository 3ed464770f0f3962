#include "common/imaging/seams.h"

#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>
#include <span>
#include <vector>

namespace sonofold {
namespace {

// A seam is judged in so many stretches, so that one short, strong edge cannot pass for it.
constexpr int kBands = 8;
constexpr int kReach = 4;               // Lines to either side that say how much the tissue varies.
constexpr int kMaxLineWidth = 10;       // Anything wider that lies between two views is a gap.
constexpr double kLeastDifference = 8;  // Between the edges of two views, in grey levels.

// A seam that leaves a mere strip is the side of a Doppler box, or a flaw within one scan.
constexpr double kLeastWidthToHeight = 0.32;
constexpr double kLeastHeightToWidth = 0.55;
constexpr double kWholeScansDepth = 0.85;  // As a share of its width.
constexpr double kEvenShare = 0.38;        // Two parts that are so nearly alike may have any shape.

int LeastPart(int whole, double by_shape) {
  return std::max(kMinViewSide, cvRound(std::min(by_shape, kEvenShare * whole)));
}

// For each band, the mean step in grey from line i - 1 to line i.
using Steps = std::array<std::vector<float>, kBands>;

Steps StepsAcross(const cv::Mat1b& grey) {
  Steps steps;
  for (int band = 0; band < kBands; ++band) {
    const int first = band * grey.rows / kBands;
    const int rows = (band + 1) * grey.rows / kBands - first;
    const int taken = std::min(rows, 32);
    std::vector<uint16_t> sums(grey.cols);
    uint16_t* __restrict sum = sums.data();
    for (int i = 0; i < taken; ++i) {
      const uint8_t* row = grey[first + i * rows / taken];
      for (int x = 1, width = grey.cols; x < width; ++x) sum[x] += std::abs(row[x] - row[x - 1]);
    }
    steps[band].assign_range(sums);
    for (float& step : steps[band]) step /= static_cast<float>(taken);
  }
  return steps;
}

Steps StepsDown(const cv::Mat1b& grey) {
  Steps steps;
  for (int band = 0; band < kBands; ++band) {
    const int first = band * grey.cols / kBands;
    const int columns = (band + 1) * grey.cols / kBands - first;
    steps[band].resize(grey.rows);
    for (int y = 1; y < grey.rows; ++y) {
      const uint8_t* above = grey[y - 1] + first;
      const uint8_t* row = grey[y] + first;
      int sum = 0;
      for (int x = 0; x < columns; ++x) sum += std::abs(row[x] - above[x]);
      steps[band][y] = static_cast<float>(sum) / static_cast<float>(columns);
    }
  }
  return steps;
}

// The usual step on one side of line `at`. The nearest is left out, since resampling blurs a seam.
float StepBeside(const std::vector<float>& steps, int at, int direction) {
  std::array<float, kReach - 1> near{};
  for (int i = 2; i <= kReach; ++i) near[i - 2] = steps[at + direction * i];
  return std::max(std::min(near[0], near[1]), std::min(std::max(near[0], near[1]), near[2]));
}

struct Seam {
  cv::Range lines;  // Those of a drawn line. Empty where the views touch.
  double strength = 0;
};

// Speckle is wider than a pixel, so within a scan no column differs much from the next. Returns 0
// unless column `x` does, in most of the bands that show anything.
double UprightEdge(const Steps& steps, int x, double floor) {
  int edges = 0;
  int shown = 0;
  double strength = 0;
  for (const std::vector<float>& band : steps) {
    const double usual = (StepBeside(band, x, -1) + StepBeside(band, x, 1)) / 2;
    const bool edge = band[x] > 1.7 * usual + floor;
    edges += edge ? 1 : 0;
    shown += edge || usual > floor ? 1 : 0;
    strength += edge ? band[x] : 0;
  }
  return edges >= 3 && 4 * edges >= 3 * shown ? strength : 0;
}

// Whether the tissue goes on beyond a line, as it does under a cursor or the side of a Doppler box:
// the two sides differ hardly more than strips as far apart do within one of them.
bool GoesOnAcross(const cv::Mat1b& grey, cv::Range line) {
  constexpr int kStrip = 3;
  const auto strip = [&](int first) {
    cv::Mat1f profile;
    cv::reduce(grey.colRange(first, first + kStrip), profile, 1, cv::REDUCE_AVG, CV_32F);
    cv::blur(profile, profile, {1, 9});
    return profile;
  };
  const auto difference = [&](int a, int b) {
    return cv::norm(strip(a), strip(b), cv::NORM_L1) / grey.rows;
  };
  const int left = line.start - 1 - kStrip;
  const int right = line.end + 1;
  const int span = right - left;
  const double usual = std::min(difference(left - span, left), difference(right, right + span));
  return difference(left, right) < std::max(kLeastDifference, 1.8 * usual);
}

Seam UprightSeam(const cv::Mat1b& grey, double noise) {
  const Steps steps = StepsAcross(grey);
  const double floor = 1 + noise / 2;
  Seam best;
  const int least = LeastPart(grey.cols, kLeastWidthToHeight * grey.rows);
  for (int x = least; x <= grey.cols - least; ++x) {
    Seam seam{{x, x}, UprightEdge(steps, x, floor)};
    if (seam.strength == 0) continue;
    for (int next = x + 1; next <= x + kMaxLineWidth; ++next) {
      const double strength = UprightEdge(steps, next, floor);
      if (strength > seam.strength / 3) seam = {{x, next}, std::max(seam.strength, strength)};
    }
    if (seam.strength > best.strength && !GoesOnAcross(grey, seam.lines)) best = seam;
    x = seam.lines.end;
  }
  return best;
}

// Not the top of a caption, nor a line that is drawn over the tissue. Both leave most pixels alone.
bool StartsView(const cv::Mat1b& grey, int y) {
  const auto usual_step = [&](int first, int second, int rows) {
    cv::Mat1b steps;
    cv::absdiff(grey.rowRange(first, first + rows), grey.rowRange(second, second + rows), steps);
    const std::span all(steps[0], steps.total());
    std::ranges::nth_element(all, all.begin() + std::ssize(all) / 3);
    return static_cast<double>(all[all.size() / 3]);
  };
  return usual_step(y - 2, y + 1, 1) > 4 + 2 * usual_step(y - 6, y - 3, 1) &&
         usual_step(y - 6, y + 4, 4) > 4 + 1.8 * usual_step(y - 16, y - 6, 4);
}

// Tissue lies in layers, so rows do differ. But only the top of another view is far brighter than
// the rows above it from one side to the other, and all in the same row.
Seam LevelSeam(const cv::Mat1b& grey, double noise) {
  const Steps steps = StepsDown(grey);
  Seam best;
  const int least = LeastPart(grey.rows, kLeastHeightToWidth * grey.cols);
  for (int y = least; y <= grey.rows - least; ++y) {
    int edges = 0;
    double strength = 0;
    for (const std::vector<float>& band : steps) {
      edges += band[y] > 2 * StepBeside(band, y, -1) + 3 + noise ? 1 : 0;
      strength += band[y];
    }
    if (edges < kBands - 2 || strength <= best.strength) continue;
    // Where each part is deep enough for a whole scan, that edge is evidence enough.
    const bool deep = std::min(y, grey.rows - y) > kWholeScansDepth * grey.cols;
    if (deep || StartsView(grey, y)) best = {{y, y}, strength};
    y += kReach;  // What follows at once is the skin of the view that starts here.
  }
  return best;
}

}  // namespace

std::optional<std::array<cv::Rect, 2>> SplitAtSeam(const cv::Mat1b& grey, double noise) {
  if (std::min(grey.rows, grey.cols) < kMinViewSide) return std::nullopt;
  if (const Seam seam = UprightSeam(grey, noise); seam.strength > 0) {
    return {{cv::Rect(0, 0, seam.lines.start, grey.rows),
             cv::Rect(seam.lines.end, 0, grey.cols - seam.lines.end, grey.rows)}};
  }
  if (const Seam seam = LevelSeam(grey, noise); seam.strength > 0) {
    return {{cv::Rect(0, 0, grey.cols, seam.lines.start),
             cv::Rect(0, seam.lines.end, grey.cols, grey.rows - seam.lines.end)}};
  }
  return std::nullopt;
}

}  // namespace sonofold
