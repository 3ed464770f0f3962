#include "common/lesion/inference.h"

#include <cmath>
#include <opencv2/imgproc.hpp>

namespace sonofold {
namespace {

cv::Mat Enlarged(const std::vector<float>& logits, int side) {
  cv::Mat enlarged;
  cv::resize(cv::Mat(logits).reshape(1, cvRound(std::sqrt(logits.size()))), enlarged, {side, side},
             0, 0, cv::INTER_LINEAR);
  return enlarged;
}

}  // namespace

cv::Mat MarkLesions(const nn::Network& fold, std::span<const uint8_t> input) {
  return Enlarged(fold.Run(input), cvRound(std::sqrt(input.size()))) > 0;
}

cv::Mat MarkLesionsInMirror(const nn::Network& fold, std::span<const uint8_t> input) {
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
    cv::Mat odds_against;
    cv::exp(-Enlarged(member->Run(input), side), odds_against);
    sum += 1 / (1 + odds_against);
  }
  cv::Mat chances;
  sum.convertTo(chances, CV_8U, 255.0 / static_cast<double>(members.size()));
  return chances;
}

double MalignancyLogit(const nn::Network& classifier, std::span<const uint8_t> crop) {
  return cv::mean(classifier.Run(crop))[0];
}

cv::Mat Saliency(const Networks& classifiers, std::span<const uint8_t> crop, int side) {
  const int channels = static_cast<int>(crop.size()) / (side * side);
  cv::Mat sum = cv::Mat::zeros(side, side, CV_32FC(channels));
  for (const auto& member : classifiers) {
    sum += cv::Mat(member->Gradient(crop), /*copyData=*/true).reshape(channels, side);
  }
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
