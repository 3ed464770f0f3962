// The distance-regularised level set of Li, Xu, Gui and Fox (2010), as Kumar et al. set it up.

#pragma once

#include <opencv2/core/mat.hpp>
#include <variant>
#include <vector>

#include "common/imaging/geometry.h"
#include "common/lesion/geometry/region.h"

namespace sonofold {

// It works on the scan at this size, in its true shape.
inline constexpr int kLevelSetSide = 208;

// What the paper leaves open. The defaults come from a search on the training split.
struct LevelSetOptions {
  double time_step = 4.3;
  double sigma = 1.6;  // Of the blur before edges are found, in pixels.
  int iterations = 280;
};

// Where `area` lies at that size.
Transform LevelSetView(const ScanArea& area);

// Lets `seed`, a 0/255 mask, grow to the edges in `grey`, which is of the same size.
cv::Mat EvolveLevelSet(const cv::Mat& grey, const cv::Mat& seed,
                       const LevelSetOptions& options = {});

// The same from and to source pixels: the regions that grow from `seed`, a mask of the whole image,
// or from a point.
std::vector<Region> GrowLevelSet(const cv::Mat& grey, const ScanArea& area,
                                 const std::variant<cv::Mat, SourcePoint>& seed, double min_share);

// The paper's seed, in source pixels: the true mask, eroded in that view by 4 pixels if it has
// under 500 there, and else by 8. A lesion that would vanish is eroded by less.
cv::Mat PublishedSeed(const cv::Mat& truth, const ScanArea& area);

}  // namespace sonofold
