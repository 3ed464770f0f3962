#pragma once

#include <cstdint>
#include <opencv2/core/types.hpp>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"

namespace sonofold {

enum class ImageFormat : uint8_t { kPng, kJpeg, kBmp, kTiff, kWebP, kJpegXl };

struct ImageHeader {
  ImageFormat format = ImageFormat::kPng;
  cv::Size size;
  size_t decoding_bytes = 0;  // The most memory that its decoder holds, the samples included.
};

// From a file's first few bytes.
std::optional<ImageFormat> FormatOf(std::string_view start);

// Fails unless a declared size is from 1 to kMaxImageSide.
absl::Status CheckImageSize(int64_t width, int64_t height);

// The same check. The decoder holds `pixel_bytes` for each pixel.
absl::StatusOr<ImageHeader> MakeImageHeader(ImageFormat format, int64_t width, int64_t height,
                                            int pixel_bytes);

// Tells the format from the content, and checks the declared size against kMaxImageSide, without
// allocating for pixels. Decoders trust the header, so this comes first.
absl::StatusOr<ImageHeader> ReadImageHeader(std::string_view file);

// As the codecs take a file.
inline const uint8_t* Unsigned(std::string_view file) {
  return reinterpret_cast<const uint8_t*>(file.data());
}

}  // namespace sonofold
