// Coordinates. In every space, whole numbers are pixel centres and (0, 0) is the top left pixel.

#pragma once

#include <opencv2/core/types.hpp>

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

// Says that the `source` part of an image was resampled onto the `network` part of an input.
struct Transform {
  cv::Rect source;
  cv::Rect network;

  NetworkPoint ToNetwork(SourcePoint point) const {
    const cv::Point2d mapped = Map({point.x, point.y}, source, network);
    return {mapped.x, mapped.y};
  }

  SourcePoint ToSource(NetworkPoint point) const {
    const cv::Point2d mapped = Map({point.x, point.y}, network, source);
    return {mapped.x, mapped.y};
  }

 private:
  // The rectangles' outer edges meet, which lie half a pixel outside the outermost centres.
  static cv::Point2d Map(cv::Point2d point, cv::Rect from, cv::Rect to) {
    return {(point.x - from.x + 0.5) * to.width / from.width + to.x - 0.5,
            (point.y - from.y + 0.5) * to.height / from.height + to.y - 0.5};
  }
};

}  // namespace sonofold
