// The two uses of the point network, for serving and training alike.

#pragma once

#include <optional>
#include <vector>

#include "common/base/parallel.h"
#include "common/lesion/inference/inference.h"
#include "common/lesion/inference/look.h"

namespace sonofold {

struct PointNetwork {
  const Networks& members;
  Lens lens;
  ForEach for_each = InTurn;
};

// Outlines the lesion at a point, if there is one: a wide look, then close looks at what the last
// one found. Those no longer use the point, so it hardly matters where in the lesion it was.
std::vector<Region> LookAtPoint(const PointNetwork& network, const cv::Mat& grey,
                                const ScanArea& area, SourcePoint point);

// Checks and redraws the voted regions, which come largest first. One is dropped if it proves to be
// no lesion, or to cover less than `min_share` of the area. Those that come to touch are joined.
std::vector<Region> LookAgain(const PointNetwork& network, const cv::Mat& grey,
                              const ScanArea& area, std::vector<Region> voted, double min_share);

}  // namespace sonofold
