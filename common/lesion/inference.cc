#include "common/lesion/inference.h"

#include <cmath>
#include <opencv2/imgproc.hpp>

namespace sonofold {

cv::Mat MarkLesions(const nn::Network& fold, std::span<const uint8_t> input) {
  const std::vector<float> logits = fold.Run(input);
  const int side = cvRound(std::sqrt(input.size()));
  cv::Mat enlarged;
  cv::resize(cv::Mat(logits).reshape(1, cvRound(std::sqrt(logits.size()))), enlarged, {side, side},
             0, 0, cv::INTER_LINEAR);
  return enlarged > 0;
}

double MalignancyLogit(const nn::Network& classifier, std::span<const uint8_t> crop) {
  return cv::mean(classifier.Run(crop))[0];
}

double Calibration::Score(double logit) const {
  return 1 / (1 + std::exp(-(slope * logit + intercept)));
}

}  // namespace sonofold
