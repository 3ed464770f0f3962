#include "common/lesion/crop.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "common/imaging/network_input.h"
#include "common/nn/graph/graph.h"

namespace sonofold {
namespace {

// The part of `window` that lies within `image`, and where that falls in a square of `side`.
Transform VisiblePart(cv::Rect window, cv::Size image, int side) {
  const Transform whole{window, {0, 0, side, side}};
  const cv::Rect source = window & cv::Rect({}, image);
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

cv::Mat MakeCrop(const cv::Mat& grey, const cv::Mat& lesion, int side, double context) {
  const cv::Rect box = cv::boundingRect(lesion);
  const int across = cvRound(context * std::max(box.width, box.height));
  const cv::Rect window(box.x - (across - box.width) / 2, box.y - (across - box.height) / 2, across,
                        across);
  const Transform transform = VisiblePart(window, grey.size(), side);

  constexpr double kOne = 1 / nn::kInputScale;  // The mask goes in as -1 outside and +1 inside.
  cv::Mat mask = MakeNetworkMask(lesion, transform, side);
  mask.convertTo(mask, CV_8U, 2 * kOne / 255, nn::kInputZero - kOne);
  cv::Mat crop;
  cv::merge(std::vector{MakeNetworkInput(grey, transform, side), mask}, crop);
  return crop;
}

}  // namespace sonofold
