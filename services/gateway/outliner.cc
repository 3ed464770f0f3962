#include "services/gateway/outliner.h"

#include <opencv2/core.hpp>

#include "common/imaging/limits.h"
#include "common/lesion/layout.h"
#include "common/lesion/measure.h"
#include "common/lesion/search.h"
#include "services/gateway/level_sets.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

// Smaller lesions than the eighth keep the vote's outline, which bounds a call's time.
constexpr int kMaxSecondLooks = 8;

}  // namespace

Future<pb::Outline> Outliner::Find() {
  if (question_.method == v1::METHOD_LEVEL_SET) co_return co_await GrowLevelSets();
  if (question_.mask) co_return co_await Measure(std::vector(1, *question_.mask));
  if (question_.method == v1::METHOD_POINT_NETWORK) co_return co_await SearchAtPoint();
  pb::Outline voted = co_await Vote();
  if (question_.method == v1::METHOD_VOTE || voted.lesions().empty()) co_return voted;
  co_return co_await LookAgain(std::move(voted));
}

Future<pb::Outline> Outliner::Vote() {
  clock_.Start("folds");
  poll_ = co_await AskFolds(services_, call_, question_, image_);
  clock_.Start("vote");
  pb::VoteRequest request;
  request.set_bundle_digest(services_.bundle.digest());
  *request.mutable_layout() = image_.layout();
  *request.mutable_ballots() = poll_.ballots;
  request.set_threshold(question_.vote_threshold);
  if (question_.point) *request.mutable_point() = *question_.point;
  request.set_want_vote_map(question_.extras.vote_map());
  pb::VoteResponse response = co_await services_.backends.vote(call_, std::move(request));
  co_return std::move(*response.mutable_outline());
}

Future<pb::Outline> Outliner::LookAgain(pb::Outline voted) {
  clock_.Start("look");
  // Outlines that come to touch are one lesion, unless they are in different views.
  std::vector<std::vector<Region>> by_frame(image_.layout().frames_size());
  for (int i = 0; i < std::min(voted.lesions_size(), kMaxLesions); ++i) {
    const v1::Lesion& one = voted.lesions(i);
    std::optional<Region> lesion = co_await Compute([&] { return RegionOf(one); });
    if (i < kMaxSecondLooks) {
      lesion = co_await Recheck(*lesion, AreaOf(image_.layout().frames(one.scan_area())));
    }
    if (lesion) by_frame[one.scan_area()].push_back(*std::move(lesion));
  }
  std::vector<v1::Mask> masks;
  masks.reserve(by_frame.size());
  for (const std::vector<Region>& regions : by_frame) {
    masks.push_back(co_await Compute(
        [&] { return EncodeMask(PaintRegions(regions, ImageSize(image_.layout()))); }));
  }
  pb::Outline outline = co_await Measure(std::move(masks));
  outline.set_vote_map_png(voted.vote_map_png());
  co_return outline;
}

Future<std::optional<Region>> Outliner::Recheck(Region voted, ScanArea area) {
  const std::vector<Look> looks =
      co_await Compute([&] { return SecondLooks(lens(), area, voted); });
  const std::vector<cv::Mat> chances = co_await RunLooks(looks);
  const double min_area = services_.bundle.segmenter().min_lesion_share() * area.box.area();
  co_return co_await Compute([&] { return Redraw(voted, looks, chances, min_area); });
}

Future<pb::Outline> Outliner::SearchAtPoint() {
  clock_.Start("look");
  const SourcePoint point = FromMessage(*question_.point);
  PointSearch search(lens(), AreaAt(image_.layout(), point).value(), point);
  for (std::optional<Look> look = search.next(); look;) {
    const cv::Mat chances = co_await RunLook(*look);
    look = co_await Compute([&] {
      search.See(chances);
      return search.next();
    });
  }
  std::vector<v1::Mask> masks;
  if (const std::optional<Region>& lesion = search.lesion()) {
    masks.push_back(EncodeMask(lesion->pixels, lesion->box.tl(), ImageSize(image_.layout())));
  }
  co_return co_await Measure(std::move(masks));
}

Future<pb::Outline> Outliner::GrowLevelSets() {
  clock_.Start("level_set");
  std::vector<v1::Mask> masks;
  for (const pb::Frame& frame : image_.layout().frames()) {
    masks.push_back(co_await GrowLevelSet(services_, call_, question_, image_, AreaOf(frame)));
  }
  co_return co_await Measure(std::move(masks));
}

Future<pb::Outline> Outliner::Measure(std::vector<v1::Mask> masks) {
  clock_.Start("measure");
  pb::MeasureRequest request;
  request.set_bundle_digest(services_.bundle.digest());
  *request.mutable_layout() = image_.layout();
  for (v1::Mask& mask : masks) *request.add_masks() = std::move(mask);
  request.set_within_tissue(question_.method != v1::METHOD_UNSPECIFIED);
  *request.mutable_ballots() = poll_.ballots;
  pb::MeasureResponse response = co_await services_.backends.measure(call_, std::move(request));
  co_return std::move(*response.mutable_outline());
}

Future<std::vector<cv::Mat>> Outliner::RunLooks(std::vector<Look> looks) {
  std::vector<Future<cv::Mat>> running;
  running.reserve(looks.size());
  for (const Look& look : looks) running.push_back(RunLook(look));
  const std::vector<absl::StatusOr<cv::Mat>> results = co_await All(std::move(running));
  std::vector<cv::Mat> chances;
  for (const absl::StatusOr<cv::Mat>& result : results) {
    if (!result.ok()) co_return result.status();
    chances.push_back(*result);
  }
  co_return chances;
}

Future<cv::Mat> Outliner::RunLook(Look look) {
  pb::LookRequest request;
  request.set_bundle_digest(services_.bundle.digest());
  request.set_input(co_await services_.workers.Submit(call_, [&]() -> absl::StatusOr<std::string> {
    ASSIGN_OR_RETURN(const cv::Mat grey, FilledGreyOf(image_));
    return ToBytes(MakeLookInput(lens(), grey, look));
  }));
  const pb::LookResponse response = co_await services_.backends.look(call_, std::move(request));
  const absl::StatusOr<cv::Mat> chances = ViewBytes(response.chances(), {lens().side, lens().side});
  if (!chances.ok()) co_return chances.status();
  co_return chances->clone();
}

Lens Outliner::lens() const {
  return {services_.bundle.look_side(), services_.bundle.point_network().context()};
}

}  // namespace sonofold
