// Coordinates. In every space, whole numbers are pixel centres and (0, 0) is the top left pixel.

#pragma once

#include <opencv2/core/types.hpp>
#include <optional>
#include <vector>

namespace sonofold {

// In the image as the caller sent it.
struct SourcePoint {
  double x = 0;
  double y = 0;
};

// In a network's input.
struct NetworkPoint {
  double x = 0;
  double y = 0;
};

// The size of a source pixel in millimetres.
struct Spacing {
  double x = 0;
  double y = 0;
};

// Whether an ultrasound image could have it: 0.001 to 10 mm, and within a factor of 4.
inline bool IsPlausible(Spacing spacing) {
  return spacing.x >= 0.001 && spacing.y >= 0.001 && spacing.x <= 10 && spacing.y <= 10 &&
         spacing.x <= 4 * spacing.y && spacing.y <= 4 * spacing.x;
}

// The part of an image that shows one view of the tissue.
struct ScanArea {
  cv::Rect box;
  double pixel_aspect = 1;  // A pixel's height over its width.
  std::optional<Spacing> spacing;
  // The edge of a trapezoid, convex or sector scan. Empty if the tissue fills the box.
  std::vector<cv::Point> fan;
};

// Says that the `source` part of an image was resampled onto the `network` part of an input.
struct Transform {
  cv::Rect source;
  cv::Rect network;

  // The rectangles' outer edges meet, which lie half a pixel outside the outermost centres.
  NetworkPoint ToNetwork(SourcePoint point) const {
    return {(point.x - source.x + 0.5) * network.width / source.width + network.x - 0.5,
            (point.y - source.y + 0.5) * network.height / source.height + network.y - 0.5};
  }
};

}  // namespace sonofold
