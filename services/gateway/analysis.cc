#include "services/gateway/analysis.h"

#include <algorithm>

#include "common/lesion/messages/layout.h"
#include "services/gateway/fan_out.h"
#include "services/gateway/findings.h"
#include "services/gateway/stage_clock.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

// For the masks and maps of the source's size that a call makes on its way.
constexpr size_t kWorkingBytesAPixel = 4;

v1::ClassifyResponse EmptyReply(const Bundle& bundle, const Call& call,
                                const AnalysisRequest& asked) {
  v1::ClassifyResponse reply;
  reply.set_operating_point(asked.operating_point);
  reply.set_threshold(asked.score_threshold);
  reply.set_frame(std::max(1, asked.image.frame()));
  (*reply.mutable_provenance() = ProvenanceOf(bundle, call)).set_method(asked.method);
  return reply;
}

// Takes the caller's files, and leaves a mask file decoded in its place.
Future<pb::PreprocessResponse> Preprocess(const Services& services, const Call& call,
                                          AnalysisRequest& asked) {
  pb::PreprocessRequest request;
  request.set_bundle_digest(services.bundle.digest());
  *request.mutable_image() = std::move(asked.image);
  request.set_want_preview(asked.want_preview);
  request.set_colour_preview(asked.extras.colour());
  request.set_want_bgr(asked.extras.overlay() || asked.extras.secondary_capture() ||
                       (asked.extras.scan() && asked.extras.colour()));
  request.set_want_places(asked.want_places);
  if (asked.clip_frame) request.set_clip_frame(std::move(*asked.clip_frame));
  if (asked.mask_image) *request.mutable_mask_image() = std::move(*asked.mask_image);
  request.set_want_pixels(asked.classify || asked.method != v1::METHOD_VOTE ||
                          ShowsScan(asked.extras));
  request.set_want_colour(asked.classify);
  pb::PreprocessResponse image = co_await services.backends.preprocess(call, std::move(request));
  if (image.has_mask()) asked.mask = std::move(*image.mutable_mask());
  // What is filed for good is never degraded.
  asked.require_all_folds |= WantsDicom(asked.extras) && !image.dicom_header().empty();
  co_await CheckTarget(asked, ImageSize(image.layout()));
  co_return image;
}

void DescribeImage(const pb::PreprocessResponse& image, v1::ClassifyResponse& reply) {
  reply.mutable_source()->set_sop_instance_uid(image.sop_instance_uid());
  reply.set_frame_count(image.frame_count());
  reply.set_no_spacing_reason(image.no_spacing_reason());
  *reply.mutable_left_out() = image.left_out();
  for (const pb::View& view : image.layout().views()) *reply.add_scan_areas() = view.scan_area();
  *reply.mutable_mask() = EncodeMask({}, {}, ImageSize(image.layout()));
}

Future<bool> Vote(const Services& services, const Call& call, const AnalysisRequest& asked,
                  StageClock& clock, Analysis& analysis) {
  clock.Start("folds");
  FoldAnswers answers = co_await AskFolds(services, call, asked, analysis.image);
  v1::ClassifyResponse& reply = analysis.reply;
  reply.mutable_provenance()->mutable_folds_voted()->Assign(answers.voted.begin(),
                                                            answers.voted.end());
  reply.mutable_provenance()->mutable_folds_missing()->Assign(answers.missing.begin(),
                                                              answers.missing.end());
  reply.set_degraded(!answers.missing.empty());

  clock.Start("vote");
  pb::VoteRequest request;
  request.set_bundle_digest(services.bundle.digest());
  *request.mutable_layout() = analysis.image.layout();
  *request.mutable_ballots() = std::move(answers.ballots);
  request.set_threshold(asked.vote_threshold);
  if (asked.point) *request.mutable_point() = *asked.point;
  request.set_want_vote_map(asked.extras.vote_map());
  analysis.vote = co_await services.backends.vote(call, std::move(request));
  if (asked.extras.vote_map())
    reply.mutable_pictures()->set_vote_map_png(analysis.vote.vote_map_png());
  co_return true;
}

Future<bool> Finish(const Services& services, const Call& call, const AnalysisRequest& asked,
                    StageClock& clock, Analysis& analysis) {
  clock.Start("measure");
  v1::ClassifyResponse& reply = analysis.reply;
  pb::UnfinishedImage request;
  *request.mutable_layout() = analysis.image.layout();
  request.mutable_pixels()->Swap(analysis.image.mutable_pixels());
  pb::Pixels& kept = *analysis.image.mutable_pixels();
  kept.mutable_bgr()->swap(*request.mutable_pixels()->mutable_bgr());
  if (ShowsScan(asked.extras) && kept.bgr().empty()) kept.set_grey(request.pixels().grey());
  request.set_method(asked.method);
  *request.mutable_votes() = analysis.vote.views();
  if (asked.point) *request.mutable_point() = *asked.point;
  if (asked.mask) *request.mutable_mask() = *asked.mask;
  request.set_want_scores(asked.classify && !reply.degraded());
  request.set_want_saliency(request.want_scores() && asked.extras.saliency());
  pb::FinishedImage finished = co_await services.Finish(call, std::move(request));
  clock.StopAs(finished.stage_times());
  TakeLesions(std::move(finished), reply);
  co_return true;
}

void Count(const Analysis& analysis, Metrics& metrics) {
  const v1::ClassifyResponse& reply = analysis.reply;
  const std::string& scanner = analysis.image.scanner();
  metrics.CountImage(scanner, v1::Outcome_Name(reply.outcome()), reply.degraded());
  for (const v1::Lesion& lesion : reply.lesions()) {
    if (lesion.has_malignancy_score()) metrics.RecordScore(scanner, lesion.malignancy_score());
    if (lesion.has_fold_agreement()) metrics.RecordAgreement(scanner, lesion.fold_agreement());
  }
}

}  // namespace

v1::Provenance ProvenanceOf(const Bundle& bundle, const Call& call) {
  v1::Provenance provenance;
  provenance.set_request_id(call.request_id);
  provenance.set_bundle_digest(bundle.digest());
  provenance.set_notice(kNotice);
  provenance.set_calibration(bundle.calibration_name());
  return provenance;
}

Future<Analysis> Analyze(const Services& services, Call call, AnalysisRequest asked) {
  Analysis analysis{.reply = EmptyReply(services.bundle, call, asked)};
  StageClock clock(services.metrics, *analysis.reply.mutable_provenance());

  clock.Start("preprocess");
  analysis.image = co_await Preprocess(services, call, asked);
  const size_t pixels = ImageSize(analysis.image.layout()).area();
  analysis.memory = co_await Ready(call.Reserve(analysis.image.pixels().ByteSizeLong()));
  const Lease working = co_await Ready(call.Reserve(kWorkingBytesAPixel * pixels));
  DescribeImage(analysis.image, analysis.reply);

  const std::string not_assessed = WhyNotAnalysable(asked, analysis.image);
  // One frame speaks for a clip. Only a warm-up has no admission.
  const bool shadowed = services.backends.shadow != nullptr && not_assessed.empty() &&
                        asked.classify && !asked.point && !asked.mask &&
                        analysis.reply.frame() == 1 && call.admission != nullptr;
  std::string grey = shadowed ? analysis.image.pixels().grey() : "";
  if (not_assessed.empty()) {
    const bool voted = asked.method == v1::METHOD_VOTE || asked.method == v1::METHOD_SECOND_LOOK;
    if (voted) co_await Vote(services, call, asked, clock, analysis);
    if (!voted || std::ranges::any_of(analysis.vote.views(), &pb::ViewVote::regions_size)) {
      co_await Finish(services, call, asked, clock, analysis);
    }
  }
  clock.Stop();
  Conclude(asked, not_assessed, analysis.reply);
  Count(analysis, services.metrics);
  // In grey the shadow would score what lies under Doppler's colour.
  if (shadowed && !std::ranges::contains(analysis.reply.lesions(), v1::VERDICT_NOT_ASSESSED,
                                         &v1::Lesion::verdict)) {
    services.backends.shadow->Compare(call, std::move(grey), analysis.reply);
  }
  co_return std::move(analysis);
}

void TakeLesions(pb::FinishedImage finished, v1::ClassifyResponse& reply) {
  reply.mutable_lesions()->Swap(finished.mutable_lesions());
  reply.mutable_mask()->Swap(finished.mutable_mask());
  for (v1::Lesion& lesion : *reply.mutable_lesions()) lesion.set_frame(reply.frame());
  if (finished.has_pictures()) reply.mutable_pictures()->MergeFrom(finished.pictures());
}

}  // namespace sonofold
