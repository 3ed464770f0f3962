// An image's frames, as the services tell each other of them.

#pragma once

#include <opencv2/core/types.hpp>

#include "common/lesion/messages.h"
#include "sonofold/internal/v1/internal.pb.h"

namespace sonofold {

// Of the source image.
inline cv::Size ImageSize(const internal::v1::Layout& layout) {
  return {layout.width(), layout.height()};
}

inline ScanArea AreaOf(const internal::v1::Frame& frame) {
  return {FromMessage(frame.scan_area()), frame.pixel_aspect(),
          frame.has_spacing() ? std::optional(FromMessage(frame.spacing())) : std::nullopt};
}

// That of the frame that holds `point`, if one does.
inline std::optional<ScanArea> AreaAt(const internal::v1::Layout& layout, SourcePoint point) {
  for (const internal::v1::Frame& frame : layout.frames()) {
    const cv::Rect2d box = FromMessage(frame.scan_area());
    if (box.contains(cv::Point2d(point.x + 0.5, point.y + 0.5))) return AreaOf(frame);
  }
  return std::nullopt;
}

// A view of the image's pixels, which must have been asked for.
inline absl::StatusOr<cv::Mat> GreyOf(const internal::v1::PreprocessResponse& image) {
  return ViewBytes(image.grey(), ImageSize(image.layout()));
}

inline internal::v1::Frame MakeFrame(const ScanArea& area, const Transform& transform) {
  internal::v1::Frame frame;
  *frame.mutable_scan_area() = ToMessage(area.box);
  *frame.mutable_network_area() = ToMessage(transform.network);
  frame.set_pixel_aspect(area.pixel_aspect);
  if (area.spacing) *frame.mutable_spacing() = ToMessage(*area.spacing);
  return frame;
}

}  // namespace sonofold
