#include "common/imaging/network_input.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "common/nn/graph/graph.h"

namespace sonofold {

Transform FitToSquare(const ScanArea& area, int side, double max_stretch) {
  const cv::Size2d shape(area.box.width, area.box.height * area.pixel_aspect);
  const double scale = max_stretch * side / std::max(shape.width, shape.height);
  const int width = std::clamp(cvRound(shape.width * scale), 1, side);
  const int height = std::clamp(cvRound(shape.height * scale), 1, side);
  return {area.box, {(side - width) / 2, (side - height) / 2, width, height}};
}

cv::Mat MakeNetworkInput(const cv::Mat& grey, const Transform& transform, int side) {
  const cv::Mat scan = Resample(grey(transform.source), transform.network.size());
  cv::Scalar mean;
  cv::Scalar deviation;
  cv::meanStdDev(scan, mean, deviation);
  const double gain = 1 / (std::max(deviation[0], 1.0) * nn::kInputScale);
  cv::Mat input(side, side, CV_8U, cv::Scalar(nn::kInputZero));
  scan.convertTo(input(transform.network), CV_8U, gain, nn::kInputZero - gain * mean[0]);
  return input;
}

cv::Mat MakeNetworkMask(const cv::Mat& mask, const Transform& transform, int side) {
  cv::Mat view = cv::Mat::zeros(side, side, CV_8U);
  Resample(mask(transform.source), transform.network.size()).copyTo(view(transform.network));
  return view;
}

cv::Size ShrinkToFit(cv::Size size, double max_side) {
  const double scale = std::min(1.0, max_side / std::max(size.width, size.height));
  return {cvCeil(size.width * scale), cvCeil(size.height * scale)};
}

cv::Mat Resample(const cv::Mat& image, cv::Size size) {
  // Exact halving is by far the quickest. It drops an odd last line, which moves the far edge by
  // under half a pixel of the result.
  constexpr int kLarge = 1024;
  if (image.total() > kLarge * kLarge && image.cols >= 4 * size.width &&
      image.rows >= 4 * size.height) {
    const cv::Size half = image.size() / 2;
    cv::Mat halved;
    cv::resize(image({{}, half * 2}), halved, half, 0, 0, cv::INTER_AREA);
    return Resample(halved, size);
  }
  // Bilinear sampling skips no pixel down to half the size.
  cv::Size step = size;
  while (image.cols > 2 * step.width || image.rows > 2 * step.height) step *= 2;
  cv::Mat result;
  cv::resize(image, result, step, 0, 0, cv::INTER_LINEAR);
  while (result.size() != size) cv::resize(result, result, result.size() / 2, 0, 0, cv::INTER_AREA);
  return result;
}

}  // namespace sonofold
