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
constexpr double kMinTexturedShare =
    0.15;  // Of pixels that differ from the line of their neighbours.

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

}  // namespace

std::optional<std::string> WhyNotBMode(const cv::Mat& scan) {
  const auto [shorter, longer] = std::minmax(scan.cols, scan.rows);
  if (shorter < kMinScanSide) return "it is under 64 pixels a side";
  if (longer > kMaxAspectRatio * shorter) return "it is over 6 times as long as it is broad";

  const cv::Mat thumbnail = Resample(scan, {kThumbnailSide, kThumbnailSide});
  const cv::Mat grey = ToGrey(thumbnail);
  cv::Scalar mean;
  cv::Scalar deviation;
  cv::meanStdDev(grey, mean, deviation);
  if (deviation[0] < kMinContrast) return "it is blank or uniform";
  if (MarkedShare(grey > 200) > kMaxPaperShare) return "it is mostly white, like a document";
  if (NeighbourCorrelation(grey, deviation[0]) < kMinCorrelation) return "it is noise";
  if (TexturedShare(grey) < kMinTexturedShare) return "it has no speckle, like a drawing";
  if (scan.channels() == 3 && IsInManyColours(thumbnail)) {
    return "it is in many colours, like a photograph";
  }
  return std::nullopt;
}

}  // namespace sonofold
