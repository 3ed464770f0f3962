// From the flags of `segment` and `classify` to requests. Each template takes a SegmentRequest or a
// ClassifyRequest.

#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/client/dicom_kinds.h"

namespace sonofold {

struct RequestFlags {
  std::vector<double> point;
  std::filesystem::path mask;
  int frame = 0;
  std::vector<double> spacing;
  std::string method;
  std::optional<double> vote_threshold;
  std::vector<int> folds;
  bool all_folds = false;
  bool vote_map = false;
  DicomKinds dicom;

  std::string operating_point = "high-sensitivity";
  bool saliency = false;
  std::filesystem::path second_view;
  std::vector<double> second_point;
  std::filesystem::path second_mask;

  void AddFlags(CommandLine& command);
  void AddClassifyFlags(CommandLine& command);

  // All of the request but the image's bytes.
  template <typename Request>
  absl::StatusOr<Request> Make() const;
};

// Whether it asks for something that a whole clip cannot give.
template <typename Request>
bool NeedsOneFrame(const Request& request);

template <typename Request>
v1::ClipOptions ClipOptionsFrom(const Request& request);

}  // namespace sonofold
