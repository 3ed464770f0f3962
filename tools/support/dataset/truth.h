// A case's image and true mask, and which outline is of its lesion.

#pragma once

#include <optional>

#include "common/lesion/geometry/region.h"
#include "common/scan/scan.h"
#include "tools/support/dataset/manifest.h"

namespace sonofold {

struct LabelledScan {
  Scan scan;
  cv::Mat truth;
};

absl::StatusOr<LabelledScan> ReadLabelledScan(const Case& entry);

// A scan area and a 0/255 mask of the same size.
struct MaskedScan {
  cv::Mat grey;
  cv::Mat mask;
};

// The scan area alone, in square pixels, shrunk if need be to a longer side of `max_side`.
absl::StatusOr<MaskedScan> ReadMaskedScan(const Case& entry, double max_side);

// A mask of the largest lesion alone. `truth` must have one.
cv::Mat LargestLesion(const cv::Mat& truth);

// The first part of `outlines` that overlaps `lesion` enough to be of it, and not of something
// else.
std::optional<Region> OutlineOf(const cv::Mat& lesion, const cv::Mat& outlines);

}  // namespace sonofold
