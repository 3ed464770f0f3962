// A clip, sent to AnalyzeClip. For the API's clients.

#pragma once

#include <filesystem>
#include <functional>
#include <istream>
#include <vector>

#include "common/client/api.h"

namespace sonofold {

struct ClipSource {
  std::istream& input;
  uintmax_t size = 0;
};

struct ClipResult {
  v1::ClassifyResponse summary;  // With the DICOM objects in it.
  std::vector<v1::FrameResult> frames;
};

using OnFrame = std::function<void(const v1::FrameResult&)>;

// These block.
absl::StatusOr<ClipResult> UploadClip(const Api& api, const Call& call, ClipSource source,
                                      const v1::ClipOptions& options,
                                      const OnFrame& on_frame = nullptr);
absl::StatusOr<ClipResult> UploadClip(const Api& api, const Call& call,
                                      const std::filesystem::path& file,
                                      const v1::ClipOptions& options,
                                      const OnFrame& on_frame = nullptr);

}  // namespace sonofold
