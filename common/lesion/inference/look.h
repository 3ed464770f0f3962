// Looks: runs of the point network, each on a window of the scan with one point marked in it.

#pragma once

#include <opencv2/core/mat.hpp>
#include <optional>

#include "common/imaging/geometry.h"
#include "common/lesion/geometry/region.h"

namespace sonofold {

// How a bundle's point network sees.
struct Lens {
  int side = 0;        // Of its square input.
  double context = 0;  // A close look's window, as a multiple of the lesion's size.
};

struct Look {
  Transform view;
  SourcePoint point;
};

// For a lesion of unknown size: the largest square of the scan, as nearly centred on the point as
// fits. `point` must lie in `area`.
Look WideLook(const Lens& lens, const ScanArea& area, SourcePoint point);

// For a lesion that roughly fills `box`, which must overlap `area`.
Look CloseLook(const Lens& lens, const ScanArea& area, cv::Rect2d box, SourcePoint point);

// The same at the lesion's innermost pixel, so that it does not matter how the lesion was found.
Look CloseLook(const Lens& lens, const ScanArea& area, const Region& lesion);

// The network's input. Two channels: the window as standard scores, and a peak at the point.
cv::Mat MakeLookInput(const Lens& lens, const cv::Mat& grey, const Look& look);

// The network's output, which is from 0 for "clear" to 255 for "this lesion", at the size of the
// look's window in the source.
cv::Mat ChancesInWindow(const cv::Mat& chances, const Look& look);

// The lesion that those chances outline at the look's point, or just beside it.
std::optional<Region> LesionInWindow(const cv::Mat& chances_in_window, const Look& look);

}  // namespace sonofold
