#include "common/lesion/vote.h"

#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>

namespace sonofold {

int VotesNeeded(double threshold, int voters) {
  constexpr double kRounding = 1e-6;  // 0.3 sent as a float is a little over 0.3.
  return std::max(1, static_cast<int>(std::ceil(threshold * voters - kRounding)));
}

cv::Mat VoteMap(std::span<const cv::Mat> masks, const Transform& transform) {
  cv::Mat votes = cv::Mat::zeros(transform.network.size(), CV_8U);
  for (const cv::Mat& mask : masks) votes += mask(transform.network) & 1;
  votes *= 255.0 / static_cast<double>(masks.size());
  cv::Mat map;
  cv::resize(votes, map, transform.source.size(), 0, 0, cv::INTER_LINEAR);
  return map;
}

cv::Mat Elect(const cv::Mat& vote_map, double threshold, int voters) {
  // Halfway between enough votes and one too few, so that interpolation neither grows nor shrinks.
  return vote_map > (VotesNeeded(threshold, voters) - 0.5) * 255 / voters;
}

}  // namespace sonofold
