// A clip's frames, from its bytes to one answer.

#pragma once

#include <functional>
#include <optional>
#include <string>

#include "services/gateway/extras.h"

namespace sonofold {

struct ClipFeed {
  // The file's next bytes, or nothing after the last.
  std::function<Future<std::optional<std::string>>()> read;
  std::function<void(v1::FrameResult)> on_frame = [](const v1::FrameResult&) {};
  // Of those results, as far as they are still held.
  std::function<size_t()> unsent_bytes = [] { return 0; };
};

struct AnalyzedClip {
  v1::ClassifyResponse summary;
  KeyImages key_images;           // The frames that the summary and its lesions name.
  TrackedOutlines outlines;       // If the extras ask for a segmentation.
  std::vector<v1::Place> places;  // If they were asked for: those of the first frame with a view.
};

// Analyses the frames as the bytes arrive, and reads on only when it needs more. It holds one
// chunk, two frames, and the frames in which lesions are largest.
Future<AnalyzedClip> AnalyzeFrames(const Services& services, Call call, AnalysisRequest asked,
                                   ClipFeed feed);

}  // namespace sonofold
