// An answer on one image as DICOM objects, which a PACS files in the source's study.

#pragma once

#include <map>
#include <opencv2/core/mat.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold {

// Pictures from DrawOverlay, by frame number.
using Overlays = std::map<int, cv::Mat>;

using DicomObjects = google::protobuf::RepeatedPtrField<v1::DicomObject>;

// A lesion's finding in an examination.
struct FindingName {
  std::string label;
  std::string tracking_uid;
  std::string category;  // In words.
  v1::Laterality side = v1::LATERALITY_UNSPECIFIED;
};

struct ImageAnswer {
  std::string_view source;  // The image's file up to its pixels.
  const v1::ClassifyResponse& reply;
  const google::protobuf::RepeatedPtrField<v1::TrackedOutline>& outlines;  // Of a clip.
  std::vector<FindingName> findings;  // One for each lesion, or none.
  std::string reader;                 // If one has signed it.
};

// The kinds that `wanted` names, with a secondary capture for each overlay. There are none if the
// source lacks the UIDs to refer to it by.
//
// UIDs are derived from the source and the findings, and not drawn. So an answer that is made twice
// is filed once.
absl::StatusOr<DicomObjects> MakeDicomResults(const ImageAnswer& answer, const Overlays& overlays,
                                              const v1::Extras& wanted);

}  // namespace sonofold
