#include "common/dicom/pixels.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "common/base/status.h"
#include "common/dicom/palette.h"
#include "common/dicom/samples.h"
#include "common/dicom/toolkit.h"
#include "common/imaging/codec.h"

namespace sonofold::dicom {
namespace {

// The stored values that the file's window spans, if it has one that hides no pixel.
std::optional<std::pair<double, double>> WholeWindow(DcmItem& attributes, const cv::Mat& values) {
  const std::optional<double> centre = Number(attributes, DCM_WindowCenter);
  const double width = Number(attributes, DCM_WindowWidth).value_or(0);
  const double slope = Number(attributes, DCM_RescaleSlope).value_or(1);
  if (!centre || width < 2 || slope == 0) return std::nullopt;
  const double first = *centre - width / 2 - Number(attributes, DCM_RescaleIntercept).value_or(0);
  const auto [low, high] = std::minmax({first / slope, (first + width - 1) / slope});
  double darkest = 0;
  double brightest = 0;
  cv::minMaxIdx(values.reshape(1), &darkest, &brightest);
  if (darkest < low - 1 || brightest > high + 1) return std::nullopt;
  return std::pair(low, high);
}

cv::Mat ScaleToEightBits(DcmItem& attributes, const cv::Mat& samples) {
  const int allocated = 8 * static_cast<int>(samples.elemSize1());
  int bits = std::clamp(Integer(attributes, DCM_BitsStored, allocated), 2, allocated);
  const bool is_signed = Integer(attributes, DCM_PixelRepresentation) == 1;
  if (bits == 8 && allocated == 8 && !is_signed) return samples;

  const int unused_low =
      std::clamp(Integer(attributes, DCM_HighBit) + 1 - bits, 0, allocated - bits);
  // Other bits may hold an overlay.
  cv::Mat values = (samples.reshape(1) & (((1 << bits) - 1) << unused_low)) / (1 << unused_low);
  if (is_signed) {
    const int sign = 1 << (bits - 1);
    if (cv::hasNonZero(values & sign)) {
      values ^= sign;  // Moves the most negative value to 0.
    } else {
      --bits;
    }
  }
  values = values.reshape(samples.channels());
  const auto window = is_signed ? std::nullopt : WholeWindow(attributes, values);
  if (window && window->second - window->first < (1 << bits) / 2.0) {
    const double gain = 255 / (window->second - window->first);
    values.convertTo(values, CV_8U, gain, -gain * window->first);
    return values;
  }
  // The bits stored are often a container's size, and not the scanner's depth.
  if (bits >= 15 || (bits > 8 && cv::norm(values, cv::NORM_INF) < 256)) return ToEightBits(values);
  values.convertTo(values, CV_8U, 255.0 / ((1 << bits) - 1));
  return values;
}

cv::Mat YbrToBgr(const cv::Mat& ybr) {
  cv::Mat bgr(ybr.size(), CV_8UC3);
  cv::mixChannels(ybr, bgr, {0, 0, 2, 1, 1, 2});
  cv::cvtColor(bgr, bgr, cv::COLOR_YCrCb2BGR);
  return bgr;
}

// A scan is mostly grey: equal samples in RGB, or two of 128 in YBR. Converters often change the
// samples and leave the header, so where the samples are plain they decide.
bool IsYbr(const cv::Mat3b& pixels, bool header_says) {
  constexpr int kGrid = 48;
  constexpr int kNearly = 6;
  int as_rgb = 0;
  int as_ybr = 0;
  for (int i = 0; i < kGrid * kGrid; ++i) {
    const cv::Vec3b& pixel =
        pixels(i / kGrid * pixels.rows / kGrid, i % kGrid * pixels.cols / kGrid);
    const bool rgb =
        std::abs(pixel[0] - pixel[1]) < kNearly && std::abs(pixel[1] - pixel[2]) < kNearly;
    const bool ybr = std::abs(pixel[1] - 128) < kNearly && std::abs(pixel[2] - 128) < kNearly;
    as_rgb += rgb && !ybr ? 1 : 0;
    as_ybr += ybr && !rgb ? 1 : 0;
  }
  return 3 * std::max(as_rgb, as_ybr) > kGrid * kGrid ? as_ybr > as_rgb : header_says;
}

bool IsNegative(DcmItem& attributes) {
  const bool white_is_zero = Text(attributes, DCM_PhotometricInterpretation) == "MONOCHROME1" ||
                             Text(attributes, DCM_PresentationLUTShape) == "INVERSE";
  return white_is_zero != (Number(attributes, DCM_RescaleSlope).value_or(1) < 0);
}

}  // namespace

absl::StatusOr<cv::Mat> DecodeFrame(const Header& header, std::string_view frame) {
  ASSIGN_OR_RETURN(const Samples samples, DecodeSamples(header, frame));
  const std::string model = Text(*header.attributes, DCM_PhotometricInterpretation);
  const bool colour = samples.values.channels() == 3;
  if (!colour && model == "PALETTE COLOR") return ApplyPalette(header, samples.values);

  cv::Mat pixels = header.syntax.codec == Codec::kVideo
                       ? samples.values
                       : ScaleToEightBits(*header.attributes, samples.values);
  if (!colour) return IsNegative(*header.attributes) ? cv::Mat(255 - pixels) : pixels;
  const bool rgb = samples.made_rgb || model == "RGB" || model == "YBR_RCT" || model == "YBR_ICT";
  if (!rgb && !model.starts_with("YBR_FULL")) {
    return Invalid("the DICOM file's colour is not RGB, YBR_FULL, YBR_FULL_422 or PALETTE COLOR");
  }
  if (IsYbr(pixels, !rgb)) return YbrToBgr(pixels);
  cv::cvtColor(pixels, pixels, cv::COLOR_RGB2BGR);
  return pixels;
}

}  // namespace sonofold::dicom
