#include "services/aggregator/aggregator.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "common/base/status.h"
#include "common/imaging/codec.h"
#include "common/imaging/limits.h"
#include "common/imaging/phantom.h"
#include "common/lesion/measure.h"
#include "common/lesion/messages.h"
#include "common/lesion/placement.h"
#include "common/lesion/vote.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

// How far outside its outline a point still means a lesion, as a share of the scan's longer side.
constexpr double kPointReach = 0.02;

absl::StatusOr<cv::Mat> DecodeMaskOfSize(const v1::Mask& mask, cv::Size size) {
  RETURN_IF_ERROR(CheckMaskSize({mask.width(), mask.height()}, size));
  return DecodeMask(mask);
}

std::vector<Region> RegionAt(std::vector<Region> regions, SourcePoint point, cv::Rect scan_area) {
  const auto distance_outside = [&](const Region& region) {
    return -cv::pointPolygonTest(region.contour, cv::Point2d(point.x, point.y), true);
  };
  const auto nearest = std::ranges::min_element(regions, {}, distance_outside);
  const double reach = kPointReach * std::max(scan_area.width, scan_area.height);
  if (nearest == regions.end() || distance_outside(*nearest) > reach) return {};
  return {std::move(*nearest)};
}

pb::Outline Describe(const std::vector<Region>& regions, const pb::Placement& placement) {
  pb::Outline outline;
  for (const Region& region : regions) {
    *outline.add_lesions() =
        Measure(region, FromMessage(placement.scan_area()), ImageSize(placement));
  }
  *outline.mutable_mask() = regions.size() == 1
                                ? outline.lesions(0).mask()
                                : EncodeMask(PaintRegions(regions, ImageSize(placement)));
  return outline;
}

}  // namespace

absl::StatusOr<pb::VoteResponse> Aggregator::Vote(const pb::VoteRequest& request) const {
  RETURN_IF_ERROR(bundle_.CheckDigest(request.bundle_digest()));
  const pb::Placement& placement = request.placement();
  if (request.masks().empty() || request.masks_size() > bundle_.fold_count() ||
      std::max(placement.width(), placement.height()) > kMaxImageSide) {
    return Invalid("a vote needs a mask from each voting fold, and an image within the limits");
  }
  std::vector<cv::Mat> masks;
  for (const v1::Mask& mask : request.masks()) {
    ASSIGN_OR_RETURN(masks.emplace_back(),
                     DecodeMaskOfSize(mask, {bundle_.fold_side(), bundle_.fold_side()}));
  }
  const Transform transform{FromMessage(placement.scan_area()),
                            FromMessage(placement.network_area())};
  const cv::Mat votes = VoteMap(masks, transform, ImageSize(placement));
  std::vector<Region> regions =
      FindRegions(Elect(votes, request.threshold(), request.masks_size()),
                  bundle_.segmenter().min_lesion_share() * transform.source.area());
  if (request.has_point()) {
    regions = RegionAt(std::move(regions), FromMessage(request.point()), transform.source);
  }

  pb::VoteResponse response;
  pb::Outline& outline = *response.mutable_outline() = Describe(regions, placement);
  for (int i = 0; i < outline.lesions_size(); ++i) {
    const double mean_vote = cv::mean(votes(regions[i].box), regions[i].pixels)[0];
    outline.mutable_lesions(i)->set_fold_agreement(mean_vote / 255);
  }
  if (request.want_vote_map()) outline.set_vote_map_png(EncodePng(votes));
  return response;
}

absl::StatusOr<pb::MeasureResponse> Aggregator::Measure(const pb::MeasureRequest& request) const {
  RETURN_IF_ERROR(bundle_.CheckDigest(request.bundle_digest()));
  ASSIGN_OR_RETURN(const cv::Mat mask,
                   DecodeMaskOfSize(request.mask(), ImageSize(request.placement())));
  std::vector<Contour> contours = FindContours(mask);
  if (contours.size() > kMaxLesions) {
    return Invalid("the mask has ", contours.size(), " separate parts, over the limit of ",
                   kMaxLesions);
  }
  pb::MeasureResponse response;
  *response.mutable_outline() = Describe(FillContours(std::move(contours)), request.placement());
  return response;
}

absl::Status Aggregator::WarmUp() const {
  const cv::Mat mask = DrawPhantom().mask;
  pb::MeasureRequest request;
  request.set_bundle_digest(bundle_.digest());
  request.mutable_placement()->set_width(mask.cols);
  request.mutable_placement()->set_height(mask.rows);
  *request.mutable_mask() = EncodeMask(mask);
  return Measure(request).status();
}

}  // namespace sonofold
