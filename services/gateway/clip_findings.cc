#include "services/gateway/clip_findings.h"

#include "common/lesion/layout.h"
#include "common/lesion/measure.h"
#include "services/gateway/findings.h"

namespace sonofold {

v1::FrameResult ClipFindings::Add(Analysis frame) {
  v1::ClassifyResponse& reply = frame.reply;
  const int number = reply.frame();
  tracker_.Add(number, *reply.mutable_lesions());
  for (const v1::StageTime& time : reply.provenance().stage_times()) {
    stage_milliseconds_[time.stage()] += time.milliseconds();
  }
  const bool in_scope = !reply.lesions().empty() || reply.outcome() != v1::OUTCOME_NOT_ASSESSED;
  in_scope ? void(++frames_in_scope_) : void(out_of_scope_ = reply.reason());

  v1::FrameResult result;
  result.set_frame(number);
  result.set_frame_count(reply.frame_count());
  result.set_outcome(reply.outcome());
  result.set_reason(reply.reason());
  result.mutable_lesions()->Swap(reply.mutable_lesions());

  if (tracker_.IsKeyFrame(number) || kept_.empty() || (in_scope && frames_in_scope_ == 1)) {
    std::erase_if(kept_, [&](const auto& kept) { return !tracker_.IsKeyFrame(kept.first); });
    kept_[number] = std::move(frame);
  }
  return result;
}

v1::ClassifyResponse ClipFindings::Summarize(const Question& question) {
  const int frame_count = kept_.begin()->second.reply.frame_count();
  Lesions lesions = tracker_.Summarize(frame_count);
  const Analysis& shown = lesions.empty() ? kept_.begin()->second : kept_.at(lesions[0].frame());
  v1::ClassifyResponse summary = shown.reply;
  std::vector<Region> regions;
  for (const v1::Lesion& lesion : LesionsIn(lesions, summary.frame())) {
    regions.push_back(RegionOf(lesion));
  }
  *summary.mutable_mask() = EncodeMask(PaintRegions(regions, ImageSize(shown.image.layout())));
  summary.mutable_lesions()->Swap(&lesions);
  for (v1::StageTime& time : *summary.mutable_provenance()->mutable_stage_times()) {
    time.set_milliseconds(stage_milliseconds_[time.stage()]);
  }
  // "No lesion found" would mislead about a clip that was mostly not looked at.
  const bool unseen = summary.lesions().empty() && 2 * frames_in_scope_ < frame_count;
  Conclude(question, unseen ? out_of_scope_ : "", summary);
  return summary;
}

KeyImages ClipFindings::TakeKeyImages() {
  KeyImages images;
  for (auto& [number, frame] : kept_) images[number] = std::move(frame.image);
  return images;
}

}  // namespace sonofold
