// What `segment` and `classify` make of a reply: files, and a line for people.

#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "sonofold/v1/sonofold.pb.h"
#include "tools/support/result_folder.h"

namespace sonofold {

// Each template takes a SegmentResponse or a ClassifyResponse.
template <typename Response>
std::string SummaryLine(const Response& reply);

// For a ResultTable: a row for each lesion, or one if there is none.
inline const std::vector<std::string> kTableHeader = {
    "file",       "outcome",    "reason",           "lesion",
    "longest_mm", "longest_px", "malignancy_score", "verdict"};
template <typename Response>
std::vector<std::vector<std::string>> TableRows(const Response& reply);

// The pictures and DICOM objects, and the rest as JSON. `frames` are those of a clip.
template <typename Response>
absl::StatusOr<ResultFiles> FilesOf(Response reply, const Input& input,
                                    std::span<const v1::FrameResult> frames = {});

}  // namespace sonofold
