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

// A JPEG file or frame as it is stored, in grey or BGR, whatever its EXIF orientation. Check its
// header first.
absl::StatusOr<cv::Mat> DecodeJpeg(std::string_view file);

// 16-bit samples as 8-bit ones. Such files often use only 10 or 12 bits, so the brightest pixel
// says how many.
cv::Mat ToEightBits(const cv::Mat& image);

// 255 where the file is marked and 0 elsewhere, be it 0/1, 0/255, 1-bit, RGBA or colour-coded.
absl::StatusOr<cv::Mat> DecodeMaskImage(std::string_view file);

// Fails, naming both sizes, unless they are the same.
absl::Status CheckMaskSize(cv::Size mask, cv::Size image);

// BT.601 luma. A grey image is returned as it is.
cv::Mat ToGrey(const cv::Mat& image);

std::string EncodePng(const cv::Mat& image);

// A small JPEG to look at: shrunk to 640 pixels if a side is longer.
std::string EncodePreview(const cv::Mat& image);

}  // namespace sonofold
