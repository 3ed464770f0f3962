// What `segment` and `classify` make of a reply: files, and a line for people.

#pragma once

#include <span>
#include <string>

#include "absl/status/status.h"
#include "sonofold/v1/sonofold.pb.h"
#include "tools/support/result_folder.h"

namespace sonofold {

// Both take a SegmentResponse or a ClassifyResponse.
template <typename Response>
std::string SummaryLine(const Response& reply);

// The pictures and DICOM objects, and the rest as JSON. `frames` are those of a clip.
template <typename Response>
absl::StatusOr<ResultFiles> FilesOf(Response reply, const Input& input,
                                    std::span<const v1::FrameResult> frames = {});

}  // namespace sonofold
