#include "common/imaging/scope.h"

#include <algorithm>
#include <array>
#include <opencv2/imgproc.hpp>
#include <vector>

#include "common/imaging/codec.h"
#include "common/imaging/network_input.h"

namespace sonofold {
namespace {

constexpr int kMinScanSide = 64;
constexpr int kMaxAspectRatio = 6;
constexpr int kThumbnailSide = 64;
constexpr int kFlowMapSide = 400;

// Each of these lies well outside the range of the training images.
constexpr double kMinContrast = 3;       // Standard deviation, in grey levels.
constexpr double kMaxPaperShare = 0.65;  // Of pixels that are nearly white.
constexpr double kMinCorrelation = 0.4;  // Between neighbours across the thumbnail.
constexpr double kMinTexturedShare =
    0.15;  // Of pixels that differ from the line of their neighbours.
constexpr double kMaxColouredShare = 0.25;

constexpr int kPhotographChroma = 12;  // Distances from the tint, in Cr and Cb levels.
constexpr int kFlowChroma = 36;
constexpr double kMaxFlowShare = 0.004;  // Of a lesion's box.

double Share(const cv::Mat& marked) {
  return cv::countNonZero(marked) / static_cast<double>(marked.total());
}

int Median(std::vector<uint8_t>& values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// Marks the pixels further than `distance` from the scan's tint. A tint follows brightness, so it
// is the median chroma in each band of luma.
cv::Mat OffTint(const cv::Mat& bgr, int distance) {
  constexpr int kBand = 32;
  cv::Mat_<cv::Vec3b> pixels;
  cv::cvtColor(bgr, pixels, cv::COLOR_BGR2YCrCb);
  std::array<std::vector<uint8_t>, 256 / kBand> reds;
  std::array<std::vector<uint8_t>, 256 / kBand> blues;
  for (const cv::Vec3b& pixel : pixels) {
    reds[pixel[0] / kBand].push_back(pixel[1]);
    blues[pixel[0] / kBand].push_back(pixel[2]);
  }
  std::array<cv::Point, 256 / kBand> tints;
  for (size_t band = 0; band < tints.size(); ++band) {
    if (!reds[band].empty()) tints[band] = {Median(reds[band]), Median(blues[band])};
  }
  cv::Mat_<uint8_t> marked(pixels.size());
  std::transform(pixels.begin(), pixels.end(), marked.begin(), [&](const cv::Vec3b& pixel) {
    const cv::Point offset = cv::Point(pixel[1], pixel[2]) - tints[pixel[0] / kBand];
    return offset.dot(offset) > distance * distance ? 255 : 0;
  });
  return marked;
}

double NeighbourCorrelation(const cv::Mat& grey, double deviation) {
  const cv::Mat left = grey.colRange(0, grey.cols - 1);
  const double squares = cv::norm(left, grey.colRange(1, grey.cols), cv::NORM_L2SQR);
  return 1 - squares / static_cast<double>(left.total()) / (2 * deviation * deviation);
}

double TexturedShare(const cv::Mat& grey) {
  cv::Mat curvature;
  cv::Laplacian(grey, curvature, CV_16S);
  return Share(cv::abs(curvature) > 2);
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
  if (Share(grey > 200) > kMaxPaperShare) return "it is mostly white, like a document";
  if (NeighbourCorrelation(grey, deviation[0]) < kMinCorrelation) return "it is noise";
  if (TexturedShare(grey) < kMinTexturedShare) return "it has no speckle, like a drawing";
  if (scan.channels() == 3 && Share(OffTint(thumbnail, kPhotographChroma)) > kMaxColouredShare) {
    return "it is in many colours, like a photograph";
  }
  return std::nullopt;
}

cv::Mat FindColourFlow(const cv::Mat& scan) {
  cv::Mat flow = OffTint(Resample(scan, ShrinkToFit(scan.size(), kFlowMapSide)), kFlowChroma);
  cv::morphologyEx(flow, flow, cv::MORPH_OPEN, cv::Mat());
  return flow;
}

bool ColourCovers(const cv::Mat& flow, cv::Rect lesion, cv::Size scan_size) {
  const double scale = 1.0 * flow.cols / scan_size.width;
  const cv::Rect box(cvFloor(lesion.x * scale), cvFloor(lesion.y * scale),
                     cvCeil(lesion.width * scale), cvCeil(lesion.height * scale));
  const cv::Rect within = box & cv::Rect({}, flow.size());
  return !within.empty() && Share(flow(within)) > kMaxFlowShare;
}

}  // namespace sonofold
