// A request, checked and with its defaults filled in.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/bundle/bundle.h"
#include "common/imaging/geometry.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold {

struct AnalysisRequest {
  v1::Image image;
  std::optional<std::string> clip_frame;  // If set, `image` is only the clip's header.
  // At most one of these three.
  std::optional<v1::Point> point;
  std::optional<v1::Mask> mask;
  std::optional<v1::Image> mask_image;

  v1::Method method = v1::METHOD_UNSPECIFIED;  // Unspecified only with a mask.
  std::vector<int> folds;                      // In rising order.
  bool require_all_folds = false;
  double vote_threshold = 0;
  v1::Extras extras;
  bool want_preview = false;
  bool want_places = false;

  bool classify = false;
  v1::OperatingPoint operating_point = v1::OPERATING_POINT_UNSPECIFIED;
  double score_threshold = 0;
};

inline bool WantsDicom(const v1::Extras& extras) {
  return extras.secondary_capture() || extras.structured_report() || extras.segmentation();
}

inline bool ShowsScan(const v1::Extras& extras) {
  return extras.overlay() || extras.scan() || extras.secondary_capture();
}

// These check all that can be checked without decoding the image.
absl::StatusOr<AnalysisRequest> CheckRequest(v1::SegmentRequest request, const Bundle& bundle);
absl::StatusOr<AnalysisRequest> CheckRequest(v1::ClassifyRequest request, const Bundle& bundle);
// The request's second view, as a request of its own with the same options.
v1::ClassifyRequest SecondViewOf(const v1::ClassifyRequest& request);

// For every frame of a clip or a stream. These have no image yet.
absl::StatusOr<AnalysisRequest> CheckRequest(const v1::ClipOptions& options, const Bundle& bundle);
absl::StatusOr<AnalysisRequest> CheckRequest(const v1::StreamOptions& options,
                                             const Bundle& bundle);
// That request, about one of the stream's frames.
absl::StatusOr<AnalysisRequest> WithImage(AnalysisRequest asked, v1::Image image);

// The rest: that the point or mask fits the image.
absl::Status CheckTarget(const AnalysisRequest& asked, cv::Size image_size);

}  // namespace sonofold
