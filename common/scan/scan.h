// From a caller's file, of any format, to pixels and the views of tissue in them.

#pragma once

#include <functional>
#include <opencv2/core/mat.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/imaging/geometry.h"

namespace sonofold {

struct Scan {
  cv::Mat image;  // 8-bit grey or BGR.
  cv::Mat grey;
  int frame_count = 1;
  // Where the file says that the tissue is. The whole image if it does not say.
  std::vector<ScanArea> regions;
  std::vector<cv::Rect> traces;  // Where it says that M-mode or spectral Doppler is.
  // Where the tissue really is. There are none only if the scan is out of scope.
  std::vector<ScanArea> areas;
  std::string no_spacing_reason;  // Why an area has no spacing, if one has none.
  std::string out_of_scope;       // Why the file's own header rules it out, if it does.
  std::string dicom_header;       // The file up to its pixels. Empty unless it is DICOM.
  std::string instance_uid;       // From that.
  std::string scanner;            // Likewise: the model's name.
};

// Is told how much memory a decoder is about to take, and may refuse.
using ReserveMemory = std::function<absl::Status(size_t bytes)>;

// Fails if that is over kMaxDecodingBytes, or if there is a `reserve` and it refuses.
absl::Status CheckMemory(size_t bytes, const ReserveMemory& reserve);

struct ScanOptions {
  int frame = 0;                   // From 1. It may be 0 only if the file has one frame.
  std::optional<Spacing> spacing;  // For areas to which the file gives none.
  int raw_width = 0;  // If not 0, the file is only 8-bit grey pixels, so many to a row.
  ReserveMemory reserve;
};

// A zip must hold just one image. Any failure but `reserve`'s is INVALID_ARGUMENT, and names the
// cause.
absl::StatusOr<Scan> ReadScan(std::string_view file, const ScanOptions& options = {});

// The same from a ClipReader's header and one of its frames.
absl::StatusOr<Scan> ReadClipFrame(std::string_view header, std::string_view frame,
                                   const ScanOptions& options = {});

}  // namespace sonofold
