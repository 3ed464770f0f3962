// An image's frames, as the services tell each other of them.

#pragma once

#include <opencv2/core/types.hpp>

#include "common/imaging/fan.h"
#include "common/lesion/messages.h"
#include "sonofold/internal/v1/internal.pb.h"

namespace sonofold {

// Of the source image.
inline cv::Size ImageSize(const internal::v1::Layout& layout) {
  return {layout.width(), layout.height()};
}

inline ScanArea AreaOf(const internal::v1::Frame& frame) {
  ScanArea area{FromMessage(frame.scan_area()), frame.pixel_aspect()};
  if (frame.has_spacing()) area.spacing = FromMessage(frame.spacing());
  for (const v1::Point& at : frame.fan()) area.fan.emplace_back(cvRound(at.x()), cvRound(at.y()));
  return area;
}

// That of the frame that holds `point`, if one does.
inline std::optional<ScanArea> AreaAt(const internal::v1::Layout& layout, SourcePoint point) {
  for (const internal::v1::Frame& frame : layout.frames()) {
    if (ScanArea area = AreaOf(frame); DepthInTissue(area, point) >= 0) return area;
  }
  return std::nullopt;
}

// A view of the image's pixels, which must have been asked for.
inline absl::StatusOr<cv::Mat> GreyOf(const internal::v1::PreprocessResponse& image) {
  return ViewBytes(image.grey(), ImageSize(image.layout()));
}

// The same as the networks are to see them.
inline absl::StatusOr<cv::Mat> FilledGreyOf(const internal::v1::PreprocessResponse& image) {
  if (image.filled_grey().empty()) return GreyOf(image);
  return ViewBytes(image.filled_grey(), ImageSize(image.layout()));
}

inline internal::v1::Frame MakeFrame(const ScanArea& area, const Transform& transform) {
  internal::v1::Frame frame;
  *frame.mutable_scan_area() = ToMessage(area.box);
  *frame.mutable_network_area() = ToMessage(transform.network);
  frame.set_pixel_aspect(area.pixel_aspect);
  if (area.spacing) *frame.mutable_spacing() = ToMessage(*area.spacing);
  for (const cv::Point2d at : area.fan) *frame.add_fan() = ToMessage(SourcePoint{at.x, at.y});
  return frame;
}

}  // namespace sonofold
