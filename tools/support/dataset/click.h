// Where a person might click, for measuring what comes of it.

#pragma once

#include <opencv2/core/mat.hpp>

#include "tools/support/dataset/truth.h"

namespace sonofold {

struct Click {
  SourcePoint point;
  cv::Mat meant;  // The mask of the lesion there; clear if there is none.
};

// Anywhere well inside the largest lesion of `truth`: at least a third as deep as its innermost
// pixel. If it has none, anywhere in the middle 80% of `scan_area`.
inline Click ChooseClick(const cv::Mat& truth, cv::Rect scan_area, Random& random) {
  const std::vector<Region> lesions = FindRegions(truth);
  if (!lesions.empty()) {
    return {PointWithin(lesions[0], 1.0 / 3, random), LargestLesion(truth)};
  }
  return {{scan_area.x + random.Uniform(0.1, 0.9) * scan_area.width,
           scan_area.y + random.Uniform(0.1, 0.9) * scan_area.height},
          truth};
}

}  // namespace sonofold
