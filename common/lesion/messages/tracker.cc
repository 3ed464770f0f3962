#include "common/lesion/messages/tracker.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/imaging/limits.h"

namespace sonofold {
namespace {

constexpr double kMinOverlap = 0.2;  // Of two boxes, as a share of their union.
constexpr int kMaxGap = 10;          // Frames for which a lesion may go unseen.
constexpr int kMinFrames = 3;        // Less is a flicker, unless the clip is hardly longer.
// Doppler pulses, so it forbids a verdict even if most frames are free of it.
constexpr double kMaxShareNotAssessed = 0.1;

double Overlap(cv::Rect a, cv::Rect b) {
  const double shared = (a & b).area();
  return shared / (a.area() + b.area() - shared);
}

}  // namespace

Tracker::Followed& Tracker::Match(int frame, cv::Rect box) {
  const auto fit = [&](const Followed& one) {
    const int gap = frame - one.track.last_frame() - 1;
    return gap >= 0 && gap <= kMaxGap ? Overlap(box, one.last_box) : 0;
  };
  const auto best = std::ranges::max_element(followed_, {}, fit);
  if (best != followed_.end() && fit(*best) >= kMinOverlap) return *best;

  if (followed_.size() == kMaxLesions) {
    followed_.erase(std::ranges::min_element(
        followed_, {}, [](const Followed& one) { return one.track.frames_seen(); }));
  }
  Followed& fresh = followed_.emplace_back();
  fresh.track.set_id(++last_id_);
  fresh.track.set_first_frame(frame);
  return fresh;
}

void Tracker::Add(int frame, Lesions& lesions) {
  for (v1::Lesion& lesion : lesions) {
    Followed& one = Match(frame, FromMessage(lesion.box()));
    one.last_box = FromMessage(lesion.box());
    one.track.set_last_frame(frame);
    one.track.set_frames_seen(one.track.frames_seen() + 1);
    *lesion.mutable_track() = one.track;
    if (lesion.has_malignancy_score()) {
      one.score_by_area += lesion.malignancy_score() * lesion.area_px();
      one.scored_area += lesion.area_px();
      lesion.clear_verdict();
    } else if (lesion.verdict() == v1::VERDICT_NOT_ASSESSED) {
      ++one.frames_not_assessed;
      one.why_not_assessed = lesion.reason();
    }
    if (lesion.area_px() > one.largest.area_px()) one.largest = lesion;
  }
}

bool Tracker::IsKeyFrame(int frame) const {
  return std::ranges::any_of(followed_,
                             [&](const Followed& one) { return one.largest.frame() == frame; });
}

Lesions Tracker::Summarize(int frame_count) const {
  Lesions lesions;
  for (const Followed& one : followed_) {
    v1::Lesion& lesion = *lesions.Add() = one.largest;
    *lesion.mutable_track() = one.track;
    lesion.clear_malignancy_score();
    lesion.clear_verdict();
    lesion.clear_reason();
    const int seen = one.track.frames_seen();
    if (one.frames_not_assessed > kMaxShareNotAssessed * seen) {
      WithholdVerdict(lesion, one.why_not_assessed);
    } else if (one.scored_area > 0 && seen < std::min(kMinFrames, frame_count / 2)) {
      WithholdVerdict(
          lesion, absl::StrCat("the lesion shows in only ", seen, " of ", frame_count, " frames"));
    } else if (one.scored_area > 0) {
      lesion.set_malignancy_score(one.score_by_area / one.scored_area);
    }
  }
  std::ranges::stable_sort(lesions, std::greater(), &v1::Lesion::area_px);
  return lesions;
}

}  // namespace sonofold
