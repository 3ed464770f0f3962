// An answer as DICOM objects, which a PACS files in the source's study.

#pragma once

#include <map>
#include <opencv2/core/mat.hpp>
#include <string_view>

#include "absl/status/statusor.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold {

// Pictures from DrawOverlay, by frame number.
using Overlays = std::map<int, cv::Mat>;

// The kinds that `wanted` names, with a secondary capture for each overlay. `source` is the image's
// file up to its pixels. There are none if it lacks the UIDs to refer to it by.
//
// UIDs are derived, not drawn: a series' from the study and the kind, and an object's also from the
// source and the findings. So a study has one series of each kind, and an answer that is made twice
// is filed once.
absl::StatusOr<google::protobuf::RepeatedPtrField<v1::DicomObject>> MakeDicomResults(
    std::string_view source, const v1::ClassifyResponse& reply, const Overlays& overlays,
    const v1::Extras& wanted);

}  // namespace sonofold
