#include "services/gateway/clip_findings.h"

#include <ranges>
#include <set>

#include "services/gateway/findings.h"

namespace sonofold {

v1::FrameResult ClipFindings::Add(Analysis frame) {
  v1::ClassifyResponse& reply = frame.reply;
  const int number = reply.frame();
  tracker_.Add(number, *reply.mutable_lesions());
  for (const v1::Lesion& lesion : reply.lesions()) {
    if (!asked_.extras.segmentation() || reply.frame_count() == 1) break;
    v1::TrackedOutline& outline = *outlines_.Add();
    outline.set_track(lesion.track().id());
    outline.set_frame(number);
    *outline.mutable_mask() = lesion.mask();
  }
  for (const auto& view : frame.image.layout().views()) {
    if (view.has_place()) places_.push_back(view.place());
  }
  for (const v1::StageTime& time : reply.provenance().stage_times()) {
    stage_milliseconds_[time.stage()] += time.milliseconds();
  }
  ++frames_;
  const bool in_scope = !frame.image.layout().views().empty();
  if (in_scope) {
    ++frames_in_scope_;
  } else {
    out_of_scope_ = reply.reason();
  }
  std::set<std::string> reasons;
  for (const v1::LeftOut& part : reply.left_out()) {
    v1::LeftOut& all = left_out_.try_emplace(part.reason(), part).first->second;
    if (reasons.insert(part.reason()).second) all.set_frames(all.frames() + 1);
  }

  v1::FrameResult result;
  result.set_frame(number);
  result.set_preview_jpeg(std::move(*frame.image.mutable_preview_jpeg()));
  result.set_frame_count(reply.frame_count());
  result.set_outcome(reply.outcome());
  result.set_reason(reply.reason());
  result.mutable_lesions()->Swap(reply.mutable_lesions());
  result.mutable_left_out()->Swap(reply.mutable_left_out());

  if (tracker_.IsKeyFrame(number) || kept_.empty() || (in_scope && frames_in_scope_ == 1)) {
    std::erase_if(kept_, [&](const auto& kept) { return !tracker_.IsKeyFrame(kept.first); });
    kept_[number] = std::move(frame);
  }
  return result;
}

AnalyzedClip ClipFindings::Summarize(const std::string& frames_left_out) && {
  Lesions lesions = tracker_.Summarize(frames_);
  const Analysis& shown = lesions.empty() ? kept_.begin()->second : kept_.at(lesions[0].frame());
  v1::ClassifyResponse summary = shown.reply;
  summary.mutable_lesions()->Swap(&lesions);
  for (v1::StageTime& time : *summary.mutable_provenance()->mutable_stage_times()) {
    time.set_milliseconds(stage_milliseconds_[time.stage()]);
  }
  summary.set_frame_count(frames_);
  for (const v1::LeftOut& part : left_out_ | std::views::values) *summary.add_left_out() = part;
  if (!frames_left_out.empty()) summary.add_left_out()->set_reason(frames_left_out);
  // "No lesion found" would mislead about a clip that is mostly blank.
  const bool unseen = summary.lesions().empty() && 2 * frames_in_scope_ < frames_;
  Conclude(asked_, unseen ? out_of_scope_ : "", summary);
  AnalyzedClip clip{.summary = std::move(summary),
                    .outlines = std::move(outlines_),
                    .places = std::move(places_)};
  for (auto& [number, frame] : kept_) clip.key_images[number] = std::move(frame.image);
  return clip;
}

}  // namespace sonofold
