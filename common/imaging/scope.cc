#include "common/imaging/scope.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "common/imaging/codec.h"
#include "common/imaging/colour.h"
#include "common/imaging/network_input.h"

namespace sonofold {
namespace {

constexpr int kMinScanSide = 64;
constexpr int kMaxAspectRatio = 6;
constexpr int kThumbnailSide = 64;

// Each of these lies well outside the range of the training images.
constexpr double kMinContrast = 3;       // Standard deviation, in grey levels.
constexpr double kMaxPaperShare = 0.65;  // Of pixels that are nearly white.
constexpr double kMinCorrelation = 0.4;  // Between neighbours across the thumbnail.
constexpr double kMaxSmoothShare = 0.08;
constexpr double kMinTexturedShare = 0.15;  // Of pixels out of line with their neighbours.

constexpr double kMinLayering = 1.4;  // Most scans have more, and most photographs less.

double NeighbourCorrelation(const cv::Mat& grey, double deviation) {
  const cv::Mat left = grey.colRange(0, grey.cols - 1);
  const double squares = cv::norm(left, grey.colRange(1, grey.cols), cv::NORM_L2SQR);
  return 1 - squares / static_cast<double>(left.total()) / (2 * deviation * deviation);
}

double TexturedShare(const cv::Mat& grey) {
  cv::Mat curvature;
  cv::Laplacian(grey, curvature, CV_16S);
  return MarkedShare(cv::abs(curvature) > 2);
}

// Of pixels that are lit, yet smooth for their brightness, as sky and skin are. Wherever tissue
// echoes, it has speckle. What is perfectly flat is a scanner's own drawing, and does not count.
double SmoothShare(const cv::Mat& grey) {
  cv::Mat_<float> shade = grey;
  cv::Mat_<float> roughness;
  cv::Laplacian(shade, roughness, CV_32F);
  cv::blur(cv::abs(roughness), roughness, {7, 7});
  cv::blur(shade, shade, {7, 7});
  return MarkedShare((shade > 40) & (roughness > 0.05) & (roughness < 0.025 * shade));
}

// Tissue lies in layers, so a scan changes faster downwards than across. Without layers, less
// smoothness gives a photograph away.
bool IsTooSmooth(const cv::Mat& scan) {
  const cv::Mat grey = ToGrey(Resample(scan, {2 * kThumbnailSide, 2 * kThumbnailSide}));
  const double down =
      cv::norm(grey.rowRange(2, grey.rows), grey.rowRange(0, grey.rows - 2), cv::NORM_L1);
  const double across =
      cv::norm(grey.colRange(2, grey.cols), grey.colRange(0, grey.cols - 2), cv::NORM_L1);
  const bool layered = down / scan.rows > kMinLayering * across / scan.cols;
  return SmoothShare(grey) > (layered ? kMaxSmoothShare : kMaxSmoothShare / 4);
}

}  // namespace

std::optional<NotBMode> WhyNotBMode(const cv::Mat& scan) {
  const auto [shorter, longer] = std::minmax(scan.cols, scan.rows);
  if (shorter < kMinScanSide) return NotBMode{"it is under 64 pixels a side"};
  if (longer > kMaxAspectRatio * shorter)
    return NotBMode{"it is over 6 times as long as it is broad"};

  const cv::Mat thumbnail = Resample(scan, {kThumbnailSide, kThumbnailSide});
  const cv::Mat grey = ToGrey(thumbnail);
  cv::Scalar mean;
  cv::Scalar deviation;
  cv::meanStdDev(grey, mean, deviation);
  if (deviation[0] < kMinContrast)
    return NotBMode{"it is blank or uniform", /*may_show_tissue=*/false};
  if (MarkedShare(grey > 200) > kMaxPaperShare)
    return NotBMode{"it is mostly white, like a document"};
  if (NeighbourCorrelation(grey, deviation[0]) < kMinCorrelation) return NotBMode{"it is noise"};
  if (TexturedShare(grey) < kMinTexturedShare)
    return NotBMode{"it has no speckle, like a drawing", /*may_show_tissue=*/false};
  if (scan.channels() == 3 && IsInManyColours(thumbnail)) {
    return NotBMode{"it is in many colours, like a photograph"};
  }
  if (IsTooSmooth(scan)) return NotBMode{"it has smooth, bright areas, like a photograph"};
  return std::nullopt;
}

}  // namespace sonofold
