#pragma once

#include <deque>
#include <opencv2/core.hpp>

#include "common/imaging/limits.h"
#include "common/lesion/region.h"

namespace sonofold {

// Takes the flicker out of a video's masks.
class Steadier {
 public:
  // What at least two of the last three masks mark, without slivers under `min_area`. Until there
  // are three of one size, the mask itself.
  cv::Mat Add(const cv::Mat& mask, double min_area) {
    if (!last_.empty() && last_[0].size() != mask.size()) last_.clear();
    if (last_.size() == 3) last_.pop_front();
    last_.push_back(mask);
    if (last_.size() < 3) return mask;
    std::vector<Region> agreed =
        FindRegions((last_[0] & last_[1]) | (mask & (last_[0] | last_[1])), min_area);
    agreed.resize(std::min<size_t>(agreed.size(), kMaxLesions));
    return PaintRegions(agreed, mask.size());
  }

 private:
  std::deque<cv::Mat> last_;
};

}  // namespace sonofold
