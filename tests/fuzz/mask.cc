// A caller's run-length mask: what decodes must code back to the same pixels, and be measurable.

#include <cstdlib>
#include <opencv2/core.hpp>

#include "common/lesion/geometry/measure.h"
#include "common/lesion/messages/messages.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  sonofold::v1::Mask mask;
  if (!mask.ParseFromArray(data, static_cast<int>(size))) return -1;
  const absl::StatusOr<cv::Mat> pixels = sonofold::DecodeMask(mask);
  if (!pixels.ok()) return 0;
  if (cv::hasNonZero(*pixels != sonofold::DecodeMask(sonofold::EncodeMask(*pixels)).value())) {
    std::abort();
  }
  for (const sonofold::Region& region : sonofold::FindRegions(*pixels)) {
    const sonofold::v1::Lesion lesion = sonofold::Measure(region, {}, pixels->size());
    if (sonofold::RegionOf(lesion).area != region.area) std::abort();
  }
  return 0;
}
