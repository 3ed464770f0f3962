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
  if (bits >= 15) return ToEightBits(values);  // Often a container's size, not the scanner's depth.
  values.convertTo(values, CV_8U, 255.0 / ((1 << bits) - 1));
  return values;
}

cv::Mat YbrToBgr(const cv::Mat& ybr) {
  cv::Mat bgr(ybr.size(), CV_8UC3);
  cv::mixChannels(ybr, bgr, {0, 0, 2, 1, 1, 2});
  cv::cvtColor(bgr, bgr, cv::COLOR_YCrCb2BGR);
  return bgr;
}

}  // namespace

absl::StatusOr<cv::Mat> DecodeFrame(const Header& header, std::string_view frame) {
  ASSIGN_OR_RETURN(const Samples samples, DecodeSamples(header, frame));
  const std::string model = Text(*header.attributes, DCM_PhotometricInterpretation);
  const bool colour = samples.values.channels() == 3;
  if (!colour && model == "PALETTE COLOR") return ApplyPalette(header, samples.values);

  cv::Mat pixels = ScaleToEightBits(*header.attributes, samples.values);
  if (!colour) return model == "MONOCHROME1" ? cv::Mat(255 - pixels) : pixels;
  if (samples.made_rgb || model == "RGB" || model == "YBR_RCT" || model == "YBR_ICT") {
    cv::cvtColor(pixels, pixels, cv::COLOR_RGB2BGR);
    return pixels;
  }
  if (model.starts_with("YBR_FULL")) return YbrToBgr(pixels);
  return Invalid("the DICOM file's colour is not RGB, YBR_FULL, YBR_FULL_422 or PALETTE COLOR");
}

}  // namespace sonofold::dicom
