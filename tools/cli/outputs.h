// What `segment` and `classify` make of a reply: files, and a line for people.

#pragma once

#include <array>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold {

// What follows the stem in the name of each file of results.
inline constexpr std::array kResultEndings = {".json",      ".mask.png",     ".overlay.png",
                                              ".votes.png", ".saliency.png", ".heat.png",
                                              ".sc.dcm",    ".sr.dcm",       ".seg.dcm"};

// Both take a SegmentResponse or a ClassifyResponse.
template <typename Response>
std::string SummaryLine(const Response& reply);

// Writes the pictures and DICOM objects as files and the rest as JSON, which comes last: it marks
// the set as whole. `frames` are those of a clip.
template <typename Response>
absl::Status WriteResults(Response reply, const std::string& prefix,
                          std::span<const v1::FrameResult> frames = {});

}  // namespace sonofold
