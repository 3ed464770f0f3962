#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "common/dicom/samples.h"

namespace sonofold::dicom {

// Decodes a codestream, bare or in a JP2 file, with OpenJPEG. It must be whole, and of `size`.
absl::StatusOr<Samples> DecodeJpeg2000(std::string_view frame, cv::Size size);

}  // namespace sonofold::dicom
