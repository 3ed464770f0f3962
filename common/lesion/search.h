// The two uses of the point network. They say where to look and what the answers mean; whoever runs
// the network, here or in another service, is the caller's business.

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "common/lesion/look.h"

namespace sonofold {

// Outlines the lesion at a point: a wide look, then close looks at what the last one found. Those
// no longer use the point, so it hardly matters where in the lesion it was.
//
//   for (PointSearch search(lens, area, point); search.next();) search.See(Run(*search.next()));
class PointSearch {
 public:
  PointSearch(const Lens& lens, const ScanArea& area, SourcePoint point)
      : lens_(lens), area_(area), next_(WideLook(lens, area, point)) {}

  // Nothing once the search is over.
  const std::optional<Look>& next() const { return next_; }

  // Takes the network's output for that look.
  void See(const cv::Mat& chances);

  // Nothing if there is no lesion at the point.
  const std::optional<Region>& lesion() const { return lesion_; }

 private:
  Lens lens_;
  ScanArea area_;
  std::optional<Look> next_;
  int looks_ = 0;
  std::optional<Region> lesion_;
};

// The looks that check and redraw a voted lesion. They can run side by side.
std::vector<Look> SecondLooks(const Lens& lens, const ScanArea& area, const Region& voted);

// The lesion after those looks, or nothing if they show that it is none, or leave less of it
// than `min_area` pixels.
std::optional<Region> Redraw(const Region& voted, std::span<const Look> looks,
                             std::span<const cv::Mat> chances, double min_area);

}  // namespace sonofold
