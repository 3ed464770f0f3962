#include "services/aggregator/aggregator.h"

#include <array>
#include <opencv2/core.hpp>

#include "common/base/status.h"
#include "common/imaging/codec.h"
#include "common/lesion/geometry/vote.h"
#include "common/lesion/messages/layout.h"
#include "common/report/report.h"
#include "common/results/exam_results.h"
#include "services/aggregator/extras.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

absl::StatusOr<Tally> CountVotes(const Bundle& bundle, const pb::VoteRequest& request, int view) {
  if (request.ballots().empty() || request.ballots_size() > bundle.fold_count()) {
    return Invalid("a vote needs one ballot from each voting fold");
  }
  std::vector<cv::Mat> masks;
  for (const pb::MarkResponse& ballot : request.ballots()) {
    if (ballot.items_size() != request.layout().views_size())
      return Invalid("each view needs a mask");
    ASSIGN_OR_RETURN(masks.emplace_back(),
                     DecodeMask(ballot.items(view), {bundle.fold_side(), bundle.fold_side()}));
  }
  return Tally(masks, TransformOf(request.layout().views(view)));
}

}  // namespace

absl::StatusOr<pb::VoteResponse> Aggregator::Vote(const pb::VoteRequest& request) const {
  RETURN_IF_ERROR(bundle_.CheckDigest(request.bundle_digest()));
  const pb::Layout& layout = request.layout();
  RETURN_IF_ERROR(CheckLayout(layout));
  cv::Mat picture;
  if (request.want_vote_map()) picture = cv::Mat::zeros(ImageSize(layout), CV_8U);
  pb::VoteResponse response;
  for (int view = 0; view < layout.views_size(); ++view) {
    ASSIGN_OR_RETURN(const Tally tally, CountVotes(bundle_, request, view));
    const ScanArea area = AreaOf(layout.views(view));
    const cv::Mat votes = tally.VoteMap();
    if (!picture.empty()) votes.copyTo(picture(area.box));
    std::vector<Region> regions =
        RegionsIn(Elect(votes, request.threshold(), request.ballots_size()), area,
                  bundle_.segmenter().min_lesion_share());
    if (request.has_point()) {
      const SourcePoint point = FromMessage(request.point());
      const std::optional<Region> meant =
          RegionAt(std::exchange(regions, {}), point, area.box.size());
      if (meant && ViewAt(layout, point) == view) regions.push_back(*meant);
    }
    pb::ViewVote& vote = *response.add_views();
    AddRegions(regions, vote);
    vote.set_shares(ToBytes(tally.shares()));
  }
  if (!picture.empty()) response.set_vote_map_png(EncodePng(picture));
  return response;
}

absl::StatusOr<pb::SteadyResponse> Aggregator::Steady(const pb::SteadyRequest& request) const {
  RETURN_IF_ERROR(bundle_.CheckDigest(request.bundle_digest()));
  RETURN_IF_ERROR(CheckLayout(request.layout()));
  std::array<cv::Mat, 3> masks;
  if (request.masks_size() != std::ssize(masks)) return Invalid("steadying takes three masks");
  for (int i = 0; i < request.masks_size(); ++i) {
    ASSIGN_OR_RETURN(masks[i], DecodeMask(request.masks(i), ImageSize(request.layout())));
  }
  const cv::Mat agreed = (masks[0] & masks[1]) | (masks[2] & (masks[0] | masks[1]));
  pb::SteadyResponse response;
  for (const pb::View& view : request.layout().views()) {
    const ScanArea area = AreaOf(view);
    AddRegions(RegionsIn(agreed(area.box), area, bundle_.segmenter().min_lesion_share()),
               *response.add_views());
  }
  return response;
}

absl::StatusOr<pb::DrawResponse> Aggregator::Draw(const pb::DrawRequest& request) const {
  RETURN_IF_ERROR(bundle_.CheckDigest(request.bundle_digest()));
  pb::DrawResponse response;
  ASSIGN_OR_RETURN(*response.mutable_reply(), WithExtras(request, for_each_));
  return response;
}

absl::StatusOr<pb::ReportResponse> Aggregator::Report(const pb::ReportRequest& request) const {
  RETURN_IF_ERROR(bundle_.CheckDigest(request.bundle_digest()));
  const v1::ExamExtras& wanted = request.extras();
  pb::ReportResponse response;
  exam::Exam& documents = *response.mutable_documents();
  if (wanted.pdf() || wanted.dicom_pdf()) {
    ASSIGN_OR_RETURN(*documents.mutable_pdf(), report::MakePdf(request.exam(), for_each_));
  }
  if (wanted.fhir()) documents.set_fhir_json(report::MakeFhir(request.exam()));
  ASSIGN_OR_RETURN(*documents.mutable_dicom_objects(),
                   MakeExamResults(request.exam(), documents.pdf(), wanted, for_each_));
  if (!wanted.pdf()) documents.clear_pdf();
  return response;
}

}  // namespace sonofold
