#include "common/lesion/inference/search.h"

#include <algorithm>
#include <opencv2/core.hpp>

#include "common/lesion/geometry/vote.h"

namespace sonofold {
namespace {

constexpr int kCloseLooksFromAPoint = 2;
// Of 255. Someone saw something at the point, so the wide look's faintest hint earns a close one.
constexpr int kFaintestChance = 1;
constexpr double kVoteWeight = 0.3;  // Where the close look is unsure, the vote's edge stands.
// Smaller lesions than the eighth keep the vote's outline, which bounds a call's time.
constexpr int kMaxSecondLooks = 8;

cv::Mat See(const PointNetwork& network, const cv::Mat& grey, const Look& look) {
  const cv::Mat input = MakeLookInput(network.lens, grey, look);
  return ChancesInWindow(LesionChances(network.members, BytesOf(input), network.lens.side), look);
}

// A wide look says whether it is a lesion, and a close one where its edge is.
std::optional<Region> Redraw(const PointNetwork& network, const cv::Mat& grey, const ScanArea& area,
                             const Region& voted) {
  const Look close = CloseLook(network.lens, area, voted);
  bool confirmed = false;
  std::optional<Region> redrawn;
  network.for_each(2, [&](int part) {
    if (part == 0) {
      const Look wide = WideLook(network.lens, area, close.point);
      confirmed = LesionInWindow(See(network, grey, wide), wide).has_value();
    } else {
      cv::Mat joint = See(network, grey, close) * (1 - kVoteWeight);
      joint += PaintWithin(voted, close.view.source) * kVoteWeight;
      redrawn = LesionInWindow(joint, close);
    }
  });
  return confirmed ? redrawn : std::nullopt;
}

// Joined where they touch, and cut to the tissue.
std::vector<Region> Tidy(std::vector<Region> regions, const ScanArea& area, double min_share) {
  if (regions.empty() || (regions.size() == 1 && area.fan.empty())) return regions;
  return RegionsIn(PaintRegions(regions, cv::Size(area.box.br()))(area.box), area, min_share);
}

}  // namespace

std::vector<Region> LookAtPoint(const PointNetwork& network, const cv::Mat& grey,
                                const ScanArea& area, SourcePoint point) {
  const Look wide = WideLook(network.lens, area, point);
  std::optional<Region> lesion = LesionInWindow(See(network, grey, wide) > kFaintestChance, wide);
  for (int i = 0; lesion && i < kCloseLooksFromAPoint; ++i) {
    const Look close = CloseLook(network.lens, area, *lesion);
    lesion = LesionInWindow(See(network, grey, close), close);
  }
  if (!lesion) return {};
  std::vector<Region> parts = Tidy({*std::move(lesion)}, area, 0);
  parts.resize(std::min<size_t>(parts.size(), 1));
  return parts;
}

std::vector<Region> LookAgain(const PointNetwork& network, const cv::Mat& grey,
                              const ScanArea& area, std::vector<Region> voted, double min_share) {
  network.for_each(std::min(static_cast<int>(voted.size()), kMaxSecondLooks), [&](int i) {
    voted[i] = Redraw(network, grey, area, voted[i]).value_or(Region());
  });
  std::erase_if(voted, [&](const Region& region) {
    return region.area == 0 || region.area < min_share * area.box.area();
  });
  return Tidy(std::move(voted), area, min_share);
}

}  // namespace sonofold
