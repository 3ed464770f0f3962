#pragma once

#include <opencv2/core/types.hpp>
#include <string>
#include <vector>

#include "common/lesion/messages/messages.h"

namespace sonofold {

// Follows lesions through a clip. It keeps one outline of each, and of at most kMaxLesions.
class Tracker {
 public:
  // Gives each of a frame's lesions its track. Frames come in order.
  void Add(int frame, Lesions& lesions);

  // Whether a lesion is at its largest so far in that frame.
  bool IsKeyFrame(int frame) const;

  // Each lesion as it is in its largest frame, largest first. If its frames were classified, it has
  // the mean of their scores, weighted by area, or else is marked as not assessed.
  Lesions Summarize(int frame_count) const;

 private:
  struct Followed {
    v1::Track track;
    cv::Rect last_box;
    v1::Lesion largest;
    double score_by_area = 0;
    double scored_area = 0;
    int frames_not_assessed = 0;
    std::string why_not_assessed;
  };

  Followed& Match(int frame, cv::Rect box);

  std::vector<Followed> followed_;
  int last_id_ = 0;
};

}  // namespace sonofold
