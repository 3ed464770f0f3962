#pragma once

#include <map>
#include <string>

#include "common/lesion/messages/tracker.h"
#include "services/gateway/frames.h"

namespace sonofold {

// Gathers a clip's frames into one answer.
class ClipFindings {
 public:
  // `asked` must outlive it.
  explicit ClipFindings(const AnalysisRequest& asked) : asked_(asked) {}

  // Frames come in order. Returns what to tell the caller of this one.
  v1::FrameResult Add(Analysis frame);

  bool has_places() const { return !places_.empty(); }

  // After the last frame, of at least one. `frames_left_out` says why, if the file had more.
  AnalyzedClip Summarize(const std::string& frames_left_out) &&;

 private:
  const AnalysisRequest& asked_;
  Tracker tracker_;
  TrackedOutlines outlines_;
  std::vector<v1::Place> places_;
  std::map<int, Analysis> kept_;  // The key frames; or, while there are none, one other.
  std::map<std::string, double> stage_milliseconds_;
  std::map<std::string, v1::LeftOut> left_out_;  // By reason.
  int frames_ = 0;
  int frames_in_scope_ = 0;
  std::string out_of_scope_;
};

}  // namespace sonofold
