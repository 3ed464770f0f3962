#include "common/lesion/inference/finish.h"

#include <algorithm>
#include <opencv2/core.hpp>

#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/imaging/limits.h"
#include "common/lesion/geometry/level_set.h"
#include "common/lesion/geometry/measure.h"
#include "common/lesion/geometry/vote.h"
#include "common/lesion/inference/assess.h"
#include "common/lesion/inference/search.h"
#include "common/lesion/messages/layout.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

// Each part is a lesion, in the view that it overlaps most.
absl::StatusOr<std::vector<Outline>> SplitMask(const pb::Layout& layout, const v1::Mask& coded) {
  ASSIGN_OR_RETURN(const cv::Mat mask, DecodeMask(coded, ImageSize(layout)));
  std::vector<Contour> contours = FindContours(mask);
  if (contours.size() > kMaxLesions) {
    return Invalid("the mask has ", contours.size(), " separate parts, over the limit of ",
                   kMaxLesions);
  }
  std::vector<Outline> outlines;
  for (Region& region : FillContours(std::move(contours))) {
    const auto view = std::ranges::max_element(layout.views(), {}, [&](const pb::View& one) {
      return (FromMessage(one.scan_area()) & region.box).area();
    });
    outlines.push_back({std::move(region), static_cast<int>(view - layout.views().begin())});
  }
  return outlines;
}

absl::StatusOr<std::vector<Region>> OutlineView(const Models& models,
                                                const pb::UnfinishedImage& request, int view) {
  const Bundle& bundle = models.bundle;
  const ScanArea area = AreaOf(request.layout().views(view));
  std::vector<Region> voted;
  if (!request.votes().empty()) {
    ASSIGN_OR_RETURN(voted, RegionsOf(request.votes(view), area.box));
  }
  if (request.method() == v1::METHOD_VOTE) return voted;

  ASSIGN_OR_RETURN(const cv::Mat grey, NetworksGrey(request));
  const double min_share = bundle.segmenter().min_lesion_share();
  const SourcePoint point = FromMessage(request.point());
  if (request.has_point() && ViewAt(request.layout(), point) != view) return std::vector<Region>();
  if (request.method() == v1::METHOD_LEVEL_SET) {
    if (request.has_point()) return GrowLevelSet(grey, area, point, min_share);
    ASSIGN_OR_RETURN(const cv::Mat seed, DecodeMask(request.mask(), grey.size()));
    return GrowLevelSet(grey, area, seed, min_share);
  }
  if (models.point_network.empty()) return Invalid("the bundle has no point network");
  const PointNetwork network{models.point_network,
                             {bundle.look_side(), bundle.point_network().context()},
                             models.for_each};
  if (request.method() == v1::METHOD_SECOND_LOOK)
    return LookAgain(network, grey, area, std::move(voted), min_share);
  if (!request.has_point()) return Invalid("the point network needs a point");
  return LookAtPoint(network, grey, area, point);
}

// Largest first.
absl::StatusOr<std::vector<Outline>> OutlineAll(const Models& models,
                                                const pb::UnfinishedImage& request) {
  if (request.method() == v1::METHOD_UNSPECIFIED)
    return SplitMask(request.layout(), request.mask());
  std::vector<Outline> outlines;
  for (int view = 0; view < request.layout().views_size(); ++view) {
    ASSIGN_OR_RETURN(std::vector<Region> regions, OutlineView(models, request, view));
    for (Region& region : regions) outlines.push_back({std::move(region), view});
  }
  std::ranges::stable_sort(outlines, std::greater(),
                           [](const Outline& one) { return one.region.area; });
  return outlines;
}

absl::Status MeasureAll(const pb::UnfinishedImage& request, const std::vector<Outline>& outlines,
                        pb::FinishedImage& response) {
  const cv::Size size = ImageSize(request.layout());
  std::vector<Region> regions;
  for (const auto& [region, view] : outlines) {
    const pb::View& place = request.layout().views(view);
    v1::Lesion& lesion = *response.add_lesions() = Measure(region, AreaOf(place), size);
    lesion.set_scan_area(view);
    regions.push_back(region);
    if (request.votes().empty()) continue;
    const Transform transform = TransformOf(place);
    ASSIGN_OR_RETURN(const cv::Mat shares,
                     ViewBytes(request.votes(view).shares(), transform.network.size()));
    lesion.set_fold_agreement(Tally(shares, transform.source).Agreement(region));
  }
  *response.mutable_mask() =
      regions.size() == 1 ? response.lesions(0).mask() : EncodeMask(PaintRegions(regions, size));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<pb::FinishedImage> FinishLesions(const Models& models,
                                                const pb::UnfinishedImage& request) {
  RETURN_IF_ERROR(CheckLayout(request.layout()));
  if (!request.votes().empty() && request.votes_size() != request.layout().views_size()) {
    return Invalid("each view needs its vote");
  }
  pb::FinishedImage response;
  auto end_stage = [&, start = absl::Now()](const char* name) mutable {
    const absl::Time now = absl::Now();
    v1::StageTime& time = *response.add_stage_times();
    time.set_stage(name);
    time.set_milliseconds(absl::ToDoubleMilliseconds(now - std::exchange(start, now)));
  };

  ASSIGN_OR_RETURN(const std::vector<Outline> outlines, OutlineAll(models, request));
  if (request.method() != v1::METHOD_UNSPECIFIED && request.method() != v1::METHOD_VOTE) {
    end_stage(request.method() == v1::METHOD_LEVEL_SET ? "level_set" : "look");
  }
  RETURN_IF_ERROR(MeasureAll(request, outlines, response));
  end_stage("measure");
  if (!request.want_scores() || outlines.empty()) return response;

  RETURN_IF_ERROR(AssessLesions(models, request, outlines, *response.mutable_lesions()));
  end_stage("classify");
  if (request.want_saliency() &&
      std::ranges::any_of(response.lesions(), &v1::Lesion::has_malignancy_score)) {
    ASSIGN_OR_RETURN(*response.mutable_pictures(),
                     DrawSaliency(models, request, outlines, response.lesions()));
    end_stage("saliency");
  }
  return response;
}

}  // namespace sonofold
