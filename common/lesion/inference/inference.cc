#include "common/lesion/inference/inference.h"

#include <cmath>
#include <opencv2/imgproc.hpp>

#include "common/lesion/geometry/region.h"

namespace sonofold {
namespace {

cv::Mat Square(const std::vector<float>& logits) {
  return cv::Mat(logits, /*copyData=*/true).reshape(1, cvRound(std::sqrt(logits.size())));
}

cv::Mat Enlarged(const cv::Mat& logits, cv::Size size) {
  cv::Mat enlarged;
  cv::resize(logits, enlarged, size, 0, 0, cv::INTER_LINEAR);
  return enlarged;
}

}  // namespace

cv::Mat MarkLesions(const nn::Network& fold, std::span<const uint8_t> input) {
  const cv::Mat logits = Square(fold.Run(input));
  const int side = cvRound(std::sqrt(input.size()));
  if (side % logits.cols != 0) return Enlarged(logits, {side, side}) > 0;
  // Only the pixels near a positive logit can be marked.
  const cv::Rect near =
      (MarkedBox(logits > 0) - cv::Point(1, 1) + cv::Size(2, 2)) & cv::Rect({}, logits.size());
  const int scale = side / logits.cols;
  const cv::Rect place(near.tl() * scale, near.size() * scale);
  cv::Mat mask = cv::Mat::zeros(side, side, CV_8U);
  cv::compare(Enlarged(logits(near), place.size()), 0, mask(place), cv::CMP_GT);
  return mask;
}

cv::Mat MarkLesions(const nn::Network& fold, std::span<const uint8_t> input, int index,
                    bool mirror_odd_folds) {
  if (!mirror_odd_folds || index % 2 == 0) return MarkLesions(fold, input);
  cv::Mat mirrored;
  cv::flip(cv::_InputArray(input.data(), static_cast<int>(input.size()))
               .getMat()
               .reshape(1, cvRound(std::sqrt(input.size()))),
           mirrored, 1);
  cv::flip(MarkLesions(fold, BytesOf(mirrored)), mirrored, 1);
  return mirrored;
}

cv::Mat LesionChances(const Networks& members, std::span<const uint8_t> input, int side) {
  cv::Mat sum = cv::Mat::zeros(side, side, CV_32F);
  for (const auto& member : members) {
    cv::Mat odds_against = Enlarged(-Square(member->Run(input)), {side, side});
    cv::exp(odds_against, odds_against);
    const auto* odds = odds_against.ptr<float>();
    auto* chance = sum.ptr<float>();
    for (int i = 0; i < side * side; ++i) chance[i] += 1 / (1 + odds[i]);
  }
  cv::Mat chances;
  sum.convertTo(chances, CV_8U, 255.0 / static_cast<double>(members.size()));
  return chances;
}

double MalignancyLogit(const nn::Network& classifier, std::span<const uint8_t> crop) {
  return cv::mean(classifier.Run(crop))[0];
}

cv::Mat Saliency(const Networks& classifiers, std::span<const uint8_t> crop, int side,
                 const ForEach& for_each) {
  const int channels = static_cast<int>(crop.size()) / (side * side);
  cv::Mat sum = cv::Mat::zeros(side, side, CV_32FC(channels));
  std::vector<std::vector<float>> gradients(classifiers.size());
  for_each(static_cast<int>(classifiers.size()),
           [&](int i) { gradients[i] = classifiers[i]->Gradient(crop); });
  for (const std::vector<float>& gradient : gradients)
    sum += cv::Mat(gradient).reshape(channels, side);
  cv::Mat map;
  cv::extractChannel(cv::abs(sum), map, 0);
  cv::GaussianBlur(map, map, {}, side / 64.0);  // A raw gradient is as grainy as the speckle.
  cv::normalize(map, map, 255, 0, cv::NORM_INF, CV_8U);
  return map;
}

double Calibration::Score(double logit) const {
  return 1 / (1 + std::exp(-(slope * logit + intercept)));
}

}  // namespace sonofold
