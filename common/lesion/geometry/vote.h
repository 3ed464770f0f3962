// The folds' vote, and its way back to source pixels.

#pragma once

#include <opencv2/core/mat.hpp>
#include <span>
#include <utility>
#include <vector>

#include "common/imaging/geometry.h"
#include "common/lesion/geometry/region.h"

namespace sonofold {

inline constexpr double kDefaultVoteThreshold = 0.5;

// How many of its folds a cluster needs for a degraded answer: four fifths.
inline int DefaultQuorum(int folds) { return (4 * folds + 4) / 5; }

// The fewest of `voters` whose share reaches `threshold`, and at least one. So a tie is a lesion:
// at 0.5, five of ten are enough.
int VotesNeeded(double threshold, int voters);

// The share of the folds that marked each pixel of one scan area: 0 for none, 255 for all.
class Tally {
 public:
  // `masks` are 0/255, at the network's size.
  Tally(std::span<const cv::Mat> masks, const Transform& transform);

  // From another's shares.
  Tally(cv::Mat shares, cv::Rect scan_area)
      : transform_{scan_area, {{}, shares.size()}}, shares_(std::move(shares)) {}

  // At the size of the network's part of the input.
  const cv::Mat& shares() const { return shares_; }

  // At the scan area's size, interpolated between network pixels.
  cv::Mat VoteMap() const;

  // The mean over a region, from 0 to 1.
  double Agreement(const Region& region) const;

 private:
  Transform transform_;  // From the source to `shares_`.
  cv::Mat shares_;
};

// 255 where `vote_map` has enough votes, else 0.
cv::Mat Elect(const cv::Mat& vote_map, double threshold, int voters);

// The parts of `marked`, a mask of the area's box, that lie in its tissue and cover at least
// `min_share` of it. Largest first, and at most kMaxLesions.
std::vector<Region> RegionsIn(const cv::Mat& marked, const ScanArea& area, double min_share);

}  // namespace sonofold
