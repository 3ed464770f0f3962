#include "common/lesion/search.h"

#include <opencv2/core.hpp>

namespace sonofold {
namespace {

constexpr int kLooksFromAPoint = 3;
// Of 255. Someone saw something at the point, so the wide look's faintest hint earns a close one.
constexpr int kFaintestChance = 1;
constexpr double kVoteWeight = 0.3;  // Where the close look is unsure, the vote's edge stands.

}  // namespace

void PointSearch::See(const cv::Mat& chances) {
  const cv::Mat seen = ChancesInWindow(chances, *next_);
  lesion_ = LesionInWindow(looks_ == 0 ? cv::Mat(seen > kFaintestChance) : seen, *next_);
  next_.reset();
  if (lesion_ && ++looks_ < kLooksFromAPoint) next_ = CloseLook(lens_, area_, *lesion_);
}

std::vector<Look> SecondLooks(const Lens& lens, const ScanArea& area, const Region& voted) {
  const Look close = CloseLook(lens, area, voted);
  return {close, WideLook(lens, area, close.point)};
}

std::optional<Region> Redraw(const Region& voted, std::span<const Look> looks,
                             std::span<const cv::Mat> chances, double min_area) {
  if (!LesionInWindow(ChancesInWindow(chances[1], looks[1]), looks[1])) return std::nullopt;
  cv::Mat joint = ChancesInWindow(chances[0], looks[0]) * (1 - kVoteWeight);
  joint += PaintWithin(voted, looks[0].view.source) * kVoteWeight;
  std::optional<Region> lesion = LesionInWindow(joint, looks[0]);
  if (lesion && lesion->area < min_area) lesion.reset();
  return lesion;
}

}  // namespace sonofold
