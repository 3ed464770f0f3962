// A whole DICOM file: its header, regions, frames and every codec. Then the same in chunks.

#include <cstdlib>

#include "common/dicom/frame_splitter.h"
#include "common/scan/scan.h"

namespace {

// Fewer than 0 for a failure.
int CountFrames(std::string_view file, size_t chunk) {
  sonofold::dicom::FrameSplitter splitter;
  int count = 0;
  for (size_t at = 0; at < file.size(); at += chunk) {
    splitter.Append(file.substr(at, chunk));
    if (at + chunk >= file.size()) splitter.End();
    for (auto frame = splitter.Next(); !frame.ok() || *frame; frame = splitter.Next()) {
      if (!frame.ok()) return -1;
      ++count;
    }
  }
  return count;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const std::string_view file(data, size);
  if (!sonofold::dicom::IsDicom(file)) return -1;
  const absl::StatusOr<sonofold::Scan> scan = sonofold::ReadScan(file, {.frame = 1});
  if (!scan.ok()) return 0;
  for (const sonofold::ScanArea& area : scan->areas) {
    if (area.box.empty() || (area.box & cv::Rect({}, scan->image.size())) != area.box) std::abort();
  }
  if (CountFrames(file, 97) != scan->frame_count) std::abort();
  return 0;
}
