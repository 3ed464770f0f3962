// JPEG of every process, through libjpeg-turbo. OpenCV returns half a JPEG as a success.

#pragma once

#include <cstdint>
#include <opencv2/core/mat.hpp>
#include <string_view>

#include "absl/status/statusor.h"

namespace sonofold {

struct JpegHeader {
  cv::Size size;
  int components = 1;
  bool progressive = false;
};

// Fails if the size is over the limit.
absl::StatusOr<JpegHeader> ReadJpegHeader(std::string_view file);

enum class JpegColour : uint8_t {
  kBgr,           // As the file's markers say, or else from YCbCr.
  kBgrUnlessRgb,  // The same, but samples with no marker and no subsampling are RGB already.
  kAsStored,
};

// One or three channels, of 16 bits if it has over 8, whatever its EXIF orientation. Flaws that
// cost no pixel are passed over.
absl::StatusOr<cv::Mat> DecodeJpeg(std::string_view file, JpegColour colour = JpegColour::kBgr);

}  // namespace sonofold
