#include "services/gateway/level_sets.h"

#include <opencv2/imgproc.hpp>

#include "common/imaging/network_input.h"
#include "common/lesion/layout.h"
#include "common/lesion/level_set.h"
#include "common/lesion/region.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

constexpr int kPointSeedRadius = 6;  // At the level set's size. A much smaller disc collapses.

absl::StatusOr<pb::EvolveRequest> Reduce(const Question& question,
                                         const pb::PreprocessResponse& image,
                                         const ScanArea& area) {
  const Transform view{area.box, {{}, LevelSetView(area).network.size()}};
  cv::Mat seed = cv::Mat::zeros(view.network.size(), CV_8U);
  if (question.mask) {
    ASSIGN_OR_RETURN(const cv::Mat mask, DecodeMask(*question.mask));
    seed = Resample(mask(area.box), seed.size()) > 127;
  } else if (AreaAt(image.layout(), FromMessage(*question.point))->box == area.box) {
    const NetworkPoint point = view.ToNetwork(FromMessage(*question.point));
    cv::circle(seed, {cvRound(point.x), cvRound(point.y)}, kPointSeedRadius, 255, cv::FILLED);
  }
  ASSIGN_OR_RETURN(const cv::Mat grey, FilledGreyOf(image));
  pb::EvolveRequest request;
  request.set_grey(ToBytes(Resample(grey(area.box), seed.size())));
  *request.mutable_seed() = EncodeMask(seed);
  return request;
}

absl::StatusOr<v1::Mask> Enlarge(const v1::Mask& grown, const ScanArea& area, cv::Size image_size,
                                 double min_share) {
  ASSIGN_OR_RETURN(const cv::Mat mask, DecodeMask(grown));
  const cv::Mat whole =
      PaintRegions(FindRegions(mask, min_share * mask.size().area()), mask.size());
  return EncodeMask(Resample(whole, area.box.size()) > 127, area.box.tl(), image_size);
}

}  // namespace

Future<v1::Mask> GrowLevelSet(const Services& services, const Call& call, const Question& question,
                              const pb::PreprocessResponse& image, ScanArea area) {
  pb::EvolveRequest request =
      co_await services.workers.Submit(call, [&] { return Reduce(question, image, area); });
  request.set_bundle_digest(services.bundle.digest());
  const pb::EvolveResponse grown = co_await services.backends.evolve(call, std::move(request));
  co_return co_await services.workers.Submit(call, [&] {
    return Enlarge(grown.mask(), area, ImageSize(image.layout()),
                   services.bundle.segmenter().min_lesion_share());
  });
}

}  // namespace sonofold
