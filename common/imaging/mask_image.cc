#include "common/imaging/mask_image.h"

#include <algorithm>
#include <array>
#include <opencv2/imgproc.hpp>
#include <vector>

#include "common/base/status.h"
#include "common/imaging/codec.h"

namespace sonofold {
namespace {

constexpr double kMaxLabel = 31;  // Values that stay so low are numbers of lesions, not shades.
constexpr double kFaintShare = 1.0 / 8;  // Of the strongest mark. Less is ringing or noise.

double Strongest(const cv::Mat& image) { return cv::norm(image, cv::NORM_INF); }

// How far each pixel is from `ground`, in its farthest channel.
cv::Mat Distance(const std::vector<cv::Mat>& channels, const cv::Scalar& ground) {
  cv::Mat farthest = cv::Mat::zeros(channels[0].size(), CV_8U);
  cv::Mat distance;
  for (int i = 0; i < std::ssize(channels); ++i) {
    cv::absdiff(channels[i], ground[i], distance);
    cv::max(farthest, distance, farthest);
  }
  return farthest;
}

// The colour of the middle one of the corners: a lesion fills one at most.
cv::Scalar CornerColour(const std::vector<cv::Mat>& channels) {
  cv::Scalar colour;
  for (int i = 0; i < std::ssize(channels); ++i) {
    const cv::Mat1b plane = channels[i];
    std::array corners = {plane(0, 0), plane(0, plane.cols - 1), plane(plane.rows - 1, 0),
                          plane(plane.rows - 1, plane.cols - 1)};
    std::ranges::sort(corners);
    colour[i] = corners[1];
  }
  return colour;
}

// How strongly each pixel is marked.
cv::Mat Marks(const cv::Mat& samples) {
  std::vector<cv::Mat> channels;
  cv::split(ToEightBits(samples), channels);
  if (channels.size() == 4) {
    const cv::Mat alpha = channels.back();
    channels.pop_back();
    double clearest = 0;
    cv::minMaxIdx(alpha, &clearest);
    if (clearest == 0 && cv::hasNonZero(alpha)) {
      for (cv::Mat& channel : channels) cv::multiply(channel, alpha, channel, 1 / Strongest(alpha));
      if (std::ranges::none_of(channels, [](const cv::Mat& one) { return cv::hasNonZero(one); })) {
        return alpha;  // It is drawn in black on a clear layer.
      }
    }
  }
  // The ground is black unless nothing is, as in a colour map.
  cv::Mat marks = Distance(channels, cv::Scalar::all(0));
  double weakest = 0;
  cv::minMaxIdx(marks, &weakest);
  if (weakest == 0 || weakest < kFaintShare * Strongest(marks)) return marks;
  const cv::Mat from_corners = Distance(channels, CornerColour(channels));
  return cv::hasNonZero(from_corners) ? from_corners : marks;
}

// The weakest value that fills an area. A soft edge passes through every value, but rests at none.
double WeakestSolid(const cv::Mat& marks, double strongest) {
  cv::Mat slope;
  cv::morphologyEx(marks, slope, cv::MORPH_GRADIENT, cv::Mat::ones(5, 5, CV_8U));
  const cv::Mat solid = (slope == 0) & (marks > kFaintShare * strongest);
  double weakest = strongest;
  if (cv::hasNonZero(solid)) cv::minMaxIdx(marks, &weakest, nullptr, nullptr, nullptr, solid);
  return weakest;
}

}  // namespace

absl::StatusOr<cv::Mat> DecodeMaskImage(std::string_view file) {
  ASSIGN_OR_RETURN(const cv::Mat samples, DecodeSamples(file));
  const cv::Mat marks = Marks(samples);
  const double strongest = Strongest(marks);
  return cv::Mat(marks > (strongest <= kMaxLabel ? 0 : WeakestSolid(marks, strongest) / 2));
}

}  // namespace sonofold
