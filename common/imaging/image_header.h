#pragma once

#include <cstdint>
#include <opencv2/core/types.hpp>
#include <string_view>

#include "absl/status/statusor.h"

namespace sonofold {

enum class ImageFormat : uint8_t { kPng, kJpeg, kBmp, kTiff };

// Fails unless a declared size is from 1 to kMaxImageSide.
absl::Status CheckImageSize(int64_t width, int64_t height);

struct JpegHeader {
  cv::Size size;
  bool subsampled = false;  // Its colour is coarser than its brightness.
};

absl::StatusOr<JpegHeader> ReadJpegHeader(std::string_view file);

// Tells the format from the content, and checks the declared size against kMaxImageSide, without
// allocating for pixels. Decoders trust the header, so this comes first.
absl::StatusOr<ImageFormat> CheckImageHeader(std::string_view file);

}  // namespace sonofold
