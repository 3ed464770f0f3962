#include "common/lesion/inference/crop.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>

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

// The paper's pixels were about 0.3 mm, and a breast scan is about 40 mm deep.
constexpr double kPaperPixelsOfDepth = 133;

// Of the boundary's x and of its y.
cv::Point MedianOf(Contour contour) {
  const auto middle = contour.begin() + std::ssize(contour) / 2;
  std::ranges::nth_element(contour, middle, {}, &cv::Point::x);
  const int x = middle->x;
  std::ranges::nth_element(contour, middle, {}, &cv::Point::y);
  return {x, middle->y};
}

cv::Rect Window(const ScanArea& area, const Region& lesion, const CropStyle& style) {
  const cv::Rect box = lesion.box & area.box;
  const double longer = std::max(1.0 * box.width, box.height * area.pixel_aspect);
  const double margin = style.margin * area.box.height * area.pixel_aspect / kPaperPixelsOfDepth;
  const double across = style.published() ? longer + 2 * margin : style.context * longer;
  const cv::Size size(cvRound(across), cvRound(across / area.pixel_aspect));
  if (!style.published()) {
    return {box.x - (size.width - box.width) / 2, box.y - (size.height - box.height) / 2,
            size.width, size.height};
  }
  const cv::Point median = MedianOf(lesion.contour);
  return {std::clamp(median.x, box.x, box.br().x - 1) - size.width / 2,
          std::clamp(median.y, box.y, box.br().y - 1) - size.height / 2, size.width, size.height};
}

}  // namespace

Transform CropView(const ScanArea& area, const Region& lesion, const CropStyle& style) {
  return VisiblePart(Window(area, lesion, style), area.box, style.side);
}

cv::Mat MakeCrop(const cv::Mat& grey, const ScanArea& area, const Region& lesion,
                 const CropStyle& style) {
  const int side = style.side;
  const Transform transform = CropView(area, lesion, style);
  if (style.published()) {
    cv::Mat equalized;
    cv::equalizeHist(grey(area.box), equalized);
    cv::Mat crop(side, side, CV_8U, cv::Scalar(nn::kInputZero));
    Resample(equalized(transform.source - area.box.tl()), transform.network.size())
        .copyTo(crop(transform.network));
    return crop;
  }
  const cv::Mat visible = PaintWithin(lesion, transform.source);

  constexpr double kOne = 1 / nn::kInputScale;  // The mask goes in as -1 outside and +1 inside.
  cv::Mat mask = MakeNetworkMask(visible, {{{}, visible.size()}, transform.network}, side);
  mask.convertTo(mask, CV_8U, 2 * kOne / 255, nn::kInputZero - kOne);
  cv::Mat crop;
  cv::merge(std::vector{MakeNetworkInput(grey, transform, side), mask}, crop);
  return crop;
}

}  // namespace sonofold
