#include "common/lesion/geometry/vote.h"

#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>

#include "common/imaging/fan.h"
#include "common/imaging/limits.h"

namespace sonofold {

int VotesNeeded(double threshold, int voters) {
  constexpr double kRounding = 1e-6;  // 0.3 sent as a float is a little over 0.3.
  return std::max(1, static_cast<int>(std::ceil(threshold * voters - kRounding)));
}

Tally::Tally(std::span<const cv::Mat> masks, const Transform& transform)
    : transform_{transform.source, {{}, transform.network.size()}},
      shares_(cv::Mat::zeros(transform.network.size(), CV_8U)) {
  const cv::Mat one = cv::Mat::ones(shares_.size(), CV_8U);  // Quicker in OpenCV than a scalar.
  for (const cv::Mat& mask : masks) shares_ += mask(transform.network) & one;
  shares_ *= 255.0 / static_cast<double>(masks.size());
}

cv::Mat Tally::VoteMap() const {
  cv::Mat map;
  cv::resize(shares_, map, transform_.source.size(), 0, 0, cv::INTER_LINEAR);
  return map;
}

double Tally::Agreement(const Region& region) const {
  // The part of the vote map that lies in the region's box.
  const NetworkPoint corner = transform_.ToNetwork({1.0 * region.box.x, 1.0 * region.box.y});
  const cv::Matx23d to_network(1.0 * shares_.cols / transform_.source.width, 0, corner.x,  //
                               0, 1.0 * shares_.rows / transform_.source.height, corner.y);
  cv::Mat map;
  cv::warpAffine(shares_, map, to_network, region.box.size(),
                 cv::INTER_LINEAR | cv::WARP_INVERSE_MAP, cv::BORDER_REPLICATE);
  return cv::mean(map, region.pixels)[0] / 255;
}

cv::Mat Elect(const cv::Mat& vote_map, double threshold, int voters) {
  // Halfway between enough votes and one too few, so that interpolation neither grows nor shrinks.
  return vote_map > (VotesNeeded(threshold, voters) - 0.5) * 255 / voters;
}

std::vector<Region> RegionsIn(const cv::Mat& marked, const ScanArea& area, double min_share) {
  const cv::Mat in_tissue = area.fan.empty() ? marked : cv::Mat(marked & ~OutsideFan(area));
  std::vector<Region> regions =
      FillContours(FindContours(in_tissue, area.box.tl()), min_share * area.box.area());
  regions.resize(std::min<size_t>(regions.size(), kMaxLesions));
  return regions;
}

}  // namespace sonofold
