#pragma once

#include <map>
#include <string>

#include "common/lesion/tracker.h"
#include "services/gateway/extras.h"

namespace sonofold {

// Gathers a clip's frames into one answer.
class ClipFindings {
 public:
  // Frames come in order. Returns what to tell the caller of this one.
  v1::FrameResult Add(Analysis frame);

  // After the last frame, of at least one. `frames_left_out` says why, if the file had more.
  v1::ClassifyResponse Summarize(const AnalysisRequest& asked, const std::string& frames_left_out);

  // After that: the frames that the summary and its lesions name.
  KeyImages TakeKeyImages();

 private:
  Tracker tracker_;
  std::map<int, Analysis> kept_;  // The key frames; or, while there are none, one other.
  std::map<std::string, double> stage_milliseconds_;
  std::map<std::string, v1::LeftOut> left_out_;  // By reason.
  int frames_ = 0;
  int frames_in_scope_ = 0;
  std::string out_of_scope_;
};

}  // namespace sonofold
