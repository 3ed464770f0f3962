// From a caller's file, of any format, to pixels and the views of tissue in them.

#pragma once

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
  // Where in those the tissue really is. There are none only if the scan is out of scope.
  std::vector<ScanArea> areas;
  std::string no_spacing_reason;  // Why an area has no spacing, if one has none.
  std::string out_of_scope;       // Why the file's own header rules it out, if it does.
  std::string dicom_header;       // The file up to its pixels. Empty unless it is DICOM.
};

struct ScanOptions {
  int frame = 0;                   // From 1. It may be 0 only if the file has one frame.
  std::optional<Spacing> spacing;  // For areas to which the file gives none.
  int raw_width = 0;  // If not 0, the file is only 8-bit grey pixels, so many to a row.
};

// Any failure is INVALID_ARGUMENT, and names the cause.
absl::StatusOr<Scan> ReadScan(std::string_view file, const ScanOptions& options = {});

// The same from a dicom::FrameSplitter's header and one of its frames.
absl::StatusOr<Scan> ReadDicomFrame(std::string_view header, std::string_view frame,
                                    std::optional<Spacing> spacing);

}  // namespace sonofold
