#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"

namespace sonofold {

enum class ImageFormat : uint8_t { kPng, kJpeg, kBmp, kTiff };

// Tells the format from the content, and checks the declared size against kMaxImageSide, without
// allocating for pixels. Decoders trust the header, so this comes first.
absl::StatusOr<ImageFormat> CheckImageHeader(std::string_view file);

}  // namespace sonofold
