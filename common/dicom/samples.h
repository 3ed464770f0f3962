// A frame's samples, decompressed but not yet interpreted.

#pragma once

#include <opencv2/core/mat.hpp>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/dicom/header.h"

namespace sonofold::dicom {

struct Samples {
  cv::Mat values;         // Of the header's size: 1 or 3 interleaved channels of 8 or 16 bits.
  bool made_rgb = false;  // The codec turned them into RGB, whatever the header calls them.
};

// `frame` is as FrameSplitter gives it. One of a video must have been made a picture file.
absl::StatusOr<Samples> DecodeSamples(const Header& header, std::string_view frame);

// The most memory that it takes to decode one frame to colour and grey.
size_t DecodingBytes(const Header& header);

}  // namespace sonofold::dicom
