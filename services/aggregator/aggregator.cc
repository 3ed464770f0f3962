#include "services/aggregator/aggregator.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "common/base/status.h"
#include "common/imaging/codec.h"
#include "common/imaging/image_header.h"
#include "common/imaging/limits.h"
#include "common/imaging/phantom.h"
#include "common/lesion/layout.h"
#include "common/lesion/measure.h"
#include "common/lesion/vote.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

using AllBallots = google::protobuf::RepeatedPtrField<pb::Ballots>;

absl::StatusOr<cv::Mat> DecodeMaskOfSize(const v1::Mask& mask, cv::Size size) {
  RETURN_IF_ERROR(CheckMaskSize({mask.width(), mask.height()}, size));
  return DecodeMask(mask);
}

absl::Status CheckLayout(const pb::Layout& layout) {
  if (layout.frames().empty()) return Invalid("the image has no frames");
  for (const pb::Frame& frame : layout.frames()) {
    const cv::Rect area = FromMessage(frame.scan_area());
    if ((area & cv::Rect({}, ImageSize(layout))) != area) {
      return Invalid("a frame leaves the image");
    }
  }
  return CheckImageSize(layout.width(), layout.height());
}

// `pixels` are those of the frame's scan area.
void ClearOutsideFan(const pb::Frame& frame, cv::Mat pixels) {
  if (!frame.fan().empty()) pixels.setTo(0, OutsideFan(AreaOf(frame)));
}

// For each frame.
absl::StatusOr<std::vector<Tally>> CountVotes(const Bundle& bundle, const pb::Layout& layout,
                                              const AllBallots& ballots) {
  if (ballots.size() != layout.frames_size()) return Invalid("each frame needs its ballots");
  std::vector<Tally> tallies;
  for (int i = 0; i < ballots.size(); ++i) {
    if (ballots[i].masks().empty() || ballots[i].masks_size() > bundle.fold_count()) {
      return Invalid("a vote needs one mask from each voting fold");
    }
    std::vector<cv::Mat> masks;
    for (const v1::Mask& mask : ballots[i].masks()) {
      ASSIGN_OR_RETURN(masks.emplace_back(),
                       DecodeMaskOfSize(mask, {bundle.fold_side(), bundle.fold_side()}));
    }
    const Transform transform{FromMessage(layout.frames(i).scan_area()),
                              FromMessage(layout.frames(i).network_area())};
    tallies.emplace_back(masks, transform);
  }
  return tallies;
}

// `tallies` is empty if there was no vote.
pb::Outline Describe(std::vector<Region> regions, const pb::Layout& layout,
                     const std::vector<Tally>& tallies) {
  std::ranges::stable_sort(regions, std::greater(), &Region::area);
  pb::Outline outline;
  for (const Region& region : regions) {
    const auto frame = std::ranges::max_element(layout.frames(), {}, [&](const pb::Frame& one) {
      return (FromMessage(one.scan_area()) & region.box).area();
    });
    v1::Lesion& lesion = *outline.add_lesions() =
        Measure(region, AreaOf(*frame), ImageSize(layout));
    lesion.set_scan_area(static_cast<int>(frame - layout.frames().begin()));
    if (!tallies.empty()) lesion.set_fold_agreement(tallies[lesion.scan_area()].Agreement(region));
  }
  *outline.mutable_mask() = regions.size() == 1
                                ? outline.lesions(0).mask()
                                : EncodeMask(PaintRegions(regions, ImageSize(layout)));
  return outline;
}

}  // namespace

absl::StatusOr<pb::VoteResponse> Aggregator::Vote(const pb::VoteRequest& request) const {
  RETURN_IF_ERROR(bundle_.CheckDigest(request.bundle_digest()));
  const pb::Layout& layout = request.layout();
  RETURN_IF_ERROR(CheckLayout(layout));
  ASSIGN_OR_RETURN(const std::vector<Tally> tallies,
                   CountVotes(bundle_, layout, request.ballots()));
  cv::Mat picture;
  if (request.want_vote_map()) picture = cv::Mat::zeros(ImageSize(layout), CV_8U);
  std::vector<Region> regions;
  for (int i = 0; i < layout.frames_size(); ++i) {
    const cv::Rect area = FromMessage(layout.frames(i).scan_area());
    const cv::Mat votes = tallies[i].VoteMap();
    ClearOutsideFan(layout.frames(i), votes);
    if (!picture.empty()) votes.copyTo(picture(area));
    const cv::Mat elected = Elect(votes, request.threshold(), request.ballots(0).masks_size());
    std::ranges::move(FillContours(FindContours(elected, area.tl()),
                                   bundle_.segmenter().min_lesion_share() * area.area()),
                      std::back_inserter(regions));
  }
  if (request.has_point()) {
    std::optional<Region> meant = RegionAt(std::exchange(regions, {}), FromMessage(request.point()),
                                           FromMessage(layout.frames(0).scan_area()).size());
    if (meant) regions.push_back(*std::move(meant));
  }
  pb::VoteResponse response;
  *response.mutable_outline() = Describe(std::move(regions), layout, tallies);
  if (!picture.empty()) response.mutable_outline()->set_vote_map_png(EncodePng(picture));
  return response;
}

absl::StatusOr<pb::MeasureResponse> Aggregator::Measure(const pb::MeasureRequest& request) const {
  RETURN_IF_ERROR(bundle_.CheckDigest(request.bundle_digest()));
  const pb::Layout& layout = request.layout();
  RETURN_IF_ERROR(CheckLayout(layout));
  std::vector<Contour> contours;
  double min_area = 0;
  for (const v1::Mask& coded : request.masks()) {
    ASSIGN_OR_RETURN(const cv::Mat mask, DecodeMaskOfSize(coded, ImageSize(layout)));
    for (const pb::Frame& frame : layout.frames()) {
      if (!request.within_tissue() || frame.fan().empty()) continue;
      const cv::Rect area = FromMessage(frame.scan_area());
      ClearOutsideFan(frame, mask(area));
      min_area = bundle_.segmenter().min_lesion_share() * area.area() / 2;  // Of a sliver.
    }
    std::ranges::move(FindContours(mask), std::back_inserter(contours));
  }
  if (contours.size() > kMaxLesions) {
    return Invalid("the mask has ", contours.size(), " separate parts, over the limit of ",
                   kMaxLesions);
  }
  std::vector<Tally> tallies;
  if (!request.ballots().empty()) {
    ASSIGN_OR_RETURN(tallies, CountVotes(bundle_, layout, request.ballots()));
  }
  pb::MeasureResponse response;
  *response.mutable_outline() =
      Describe(FillContours(std::move(contours), min_area), layout, tallies);
  return response;
}

absl::Status Aggregator::WarmUp() const {
  const cv::Mat mask = DrawPhantom().mask;
  pb::MeasureRequest request;
  request.set_bundle_digest(bundle_.digest());
  request.mutable_layout()->set_width(mask.cols);
  request.mutable_layout()->set_height(mask.rows);
  *request.mutable_layout()->add_frames() = MakeFrame({.box = {{}, mask.size()}}, {});
  *request.add_masks() = EncodeMask(mask);
  return Measure(request).status();
}

}  // namespace sonofold
