#include "common/lesion/crop.h"

#include <algorithm>
#include <opencv2/core.hpp>

#include "common/imaging/network_input.h"
#include "common/nn/graph/graph.h"

namespace sonofold {
namespace {

// The part of `window` that lies within `scan_area`, and where that falls in a square of `side`.
Transform VisiblePart(cv::Rect window, cv::Rect scan_area, int side) {
  const Transform whole{window, {0, 0, side, side}};
  const cv::Rect source = window & scan_area;
  const auto corner = [&](cv::Point edge) {
    const NetworkPoint mapped = whole.ToNetwork({edge.x - 0.5, edge.y - 0.5});
    return cv::Point(cvRound(mapped.x + 0.5), cvRound(mapped.y + 0.5));
  };
  cv::Rect network(corner(source.tl()), corner(source.br()));
  network.width = std::max(network.width, 1);
  network.height = std::max(network.height, 1);
  return {source, network};
}

}  // namespace

Transform CropView(const ScanArea& area, cv::Rect box, int side, double context) {
  box &= area.box;
  const double across = context * std::max(1.0 * box.width, box.height * area.pixel_aspect);
  const cv::Size size(cvRound(across), cvRound(across / area.pixel_aspect));
  const cv::Rect window(box.x - (size.width - box.width) / 2,
                        box.y - (size.height - box.height) / 2, size.width, size.height);
  return VisiblePart(window, area.box, side);
}

cv::Mat MakeCrop(const cv::Mat& grey, const ScanArea& area, const Region& lesion, int side,
                 double context) {
  const cv::Rect box = lesion.box & area.box;
  const Transform transform = CropView(area, box, side, context);
  cv::Mat visible = cv::Mat::zeros(transform.source.size(), CV_8U);
  lesion.pixels(box - lesion.box.tl()).copyTo(visible(box - transform.source.tl()));

  constexpr double kOne = 1 / nn::kInputScale;  // The mask goes in as -1 outside and +1 inside.
  cv::Mat mask = MakeNetworkMask(visible, {{{}, visible.size()}, transform.network}, side);
  mask.convertTo(mask, CV_8U, 2 * kOne / 255, nn::kInputZero - kOne);
  cv::Mat crop;
  cv::merge(std::vector{MakeNetworkInput(grey, transform, side), mask}, crop);
  return crop;
}

}  // namespace sonofold
