#include "tools/commands/train/clicks.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "tools/commands/train/augment.h"

namespace sonofold {
namespace {

constexpr double kWideChance = 0.3;
constexpr double kClearBesideLesionChance = 0.06;
constexpr double kMinArea = 30;  // Less is a sliver that augmenting mirrored in.

// Errs as a vote's box does: mostly a little, now and then a lot.
cv::Rect2d Jitter(cv::Rect2d box, Random& random) {
  const double error = random.Chance(0.25) ? 0.25 : 0.1;
  const double both = random.Normal(error);
  const cv::Point2d size(box.width * std::exp(both + random.Normal(error)),
                         box.height * std::exp(both + random.Normal(error)));
  const cv::Point2d shift(box.width * random.Normal(0.7 * error),
                          box.height * random.Normal(0.7 * error));
  return {(box.tl() + box.br() - size) / 2 + shift, cv::Size2d(size)};
}

Look LookAt(const Lens& lens, cv::Rect scan, const Region& region, Random& random) {
  if (random.Chance(kWideChance)) return WideLook(lens, {scan}, PointWithin(region, 0.1, random));
  const SourcePoint point = PointWithin(region, random.Uniform(0.1, 1), random);
  return CloseLook(lens, {scan}, Jitter(region.box, random), point);
}

// People click on dark patches, so the darkest of a few places.
Look LookAtClearTissue(const Lens& lens, const MaskedScan& scan, Random& random) {
  const cv::Rect whole({}, scan.grey.size());
  const int reach = 1 + whole.width / 30;
  SourcePoint point;
  double darkest = 1e9;
  for (int tries = random.Between(1, 4); tries > 0; --tries) {
    const cv::Point place{random.Between(0, whole.width - 1),
                          random.Between(0, whole.height * 4 / 5)};
    const cv::Rect near = whole & cv::Rect(place.x - reach, place.y - reach, 2 * reach, 2 * reach);
    if (cv::hasNonZero(scan.mask(near))) continue;
    if (const double grey = cv::mean(scan.grey(near))[0]; grey < darkest) {
      darkest = grey;
      point = {1.0 * place.x, 1.0 * place.y};
    }
  }
  if (random.Chance(0.75)) return WideLook(lens, {whole}, point);
  const double size = whole.height * random.LogUniform(0.08, 0.3);
  return CloseLook(lens, {whole},
                   Jitter({point.x - size / 2, point.y - size / 2, size, size}, random), point);
}

}  // namespace

PointSample DrawPointSample(const Lens& lens, const MaskedScan& scan,
                            const model::v1::Augmentation& how, Random& random) {
  const MaskedScan moved = Augment(scan, how, random);
  const cv::Size size = moved.grey.size();
  const std::vector<Region> regions = FindRegions(moved.mask, kMinArea);
  if (regions.empty() || random.Chance(kClearBesideLesionChance)) {
    return {{moved.grey, cv::Mat::zeros(size, CV_8U)}, LookAtClearTissue(lens, moved, random)};
  }
  const Region& region = regions[random.Between(0, static_cast<int>(regions.size()) - 1)];
  return {{moved.grey, PaintRegions({&region, 1}, size)}, LookAt(lens, {{}, size}, region, random)};
}

}  // namespace sonofold
