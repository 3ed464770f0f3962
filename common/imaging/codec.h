// Image files to pixels and back. Files are read as a viewer shows them: turned by their EXIF
// orientation, through their palette, and over black where they are transparent. A file that is
// damaged or over the limits is INVALID_ARGUMENT.

#pragma once

#include <opencv2/core/mat.hpp>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace sonofold {

// 8-bit grey or BGR. Deeper samples are scaled, never clipped.
absl::StatusOr<cv::Mat> DecodeImage(std::string_view file);

// Grey, BGR or BGRA, with samples of any type, as the file has them.
absl::StatusOr<cv::Mat> DecodeSamples(std::string_view file);

// Deeper samples as 8-bit ones. Files of 16 bits often use only 10 or 12, so the brightest pixel
// says how many. Floats that stay within 1 are shares of white.
cv::Mat ToEightBits(const cv::Mat& image);

// Fails, naming both sizes, unless they are the same.
absl::Status CheckMaskSize(cv::Size mask, cv::Size image);

// BT.601 luma. A grey image is returned as it is.
cv::Mat ToGrey(const cv::Mat& image);

// Of 8-bit grey or BGR.
std::string EncodePng(const cv::Mat& image);

// A small JPEG to look at: shrunk to kMaxPreviewSide if a side is longer.
std::string EncodePreview(const cv::Mat& image);
inline constexpr int kMaxPreviewSide = 640;

}  // namespace sonofold
