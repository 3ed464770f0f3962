// A clip on disk, sent to AnalyzeClip. For the API's clients.

#pragma once

#include <filesystem>
#include <functional>

#include "services/gateway/api.h"

namespace sonofold {

// Whether the file is DICOM and has several frames.
bool IsClip(const std::filesystem::path& file);

// Blocks, and returns the summary with the DICOM objects in it.
absl::StatusOr<v1::ClassifyResponse> UploadClip(
    const Api& api, const Call& call, const std::filesystem::path& file,
    const v1::ClipOptions& options, const std::function<void(v1::FrameResult)>& on_frame);

}  // namespace sonofold
