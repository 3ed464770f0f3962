#include "services/gateway/analysis.h"

#include "common/lesion/layout.h"
#include "services/gateway/findings.h"
#include "services/gateway/outliner.h"
#include "services/gateway/saliency.h"
#include "services/gateway/stage_clock.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

// For the masks and maps of the source's size that a call makes on its way.
constexpr size_t kWorkingBytesAPixel = 4;

// Takes the question's files, and leaves a mask picture decoded in its place.
Future<pb::PreprocessResponse> Preprocess(const Services& services, const Call& call,
                                          Question& question) {
  pb::PreprocessRequest request;
  request.set_bundle_digest(services.bundle.digest());
  *request.mutable_image() = std::move(question.image);
  if (question.clip_frame) request.set_clip_frame(std::move(*question.clip_frame));
  if (question.mask_image) *request.mutable_mask_image() = std::move(*question.mask_image);
  request.set_want_pixels(question.classify || question.method != v1::METHOD_VOTE ||
                          question.extras.overlay() || question.extras.scan() ||
                          question.extras.secondary_capture());
  request.set_want_colour(question.classify);
  pb::PreprocessResponse image = co_await services.backends.preprocess(call, std::move(request));
  if (image.has_mask()) question.mask = std::move(*image.mutable_mask());
  // What is filed for good is never degraded.
  question.require_all_folds |= WantsDicom(question.extras) && !image.dicom_header().empty();
  co_await CheckTarget(question, ImageSize(image.layout()));
  co_return image;
}

v1::ClassifyResponse EmptyReply(const Bundle& bundle, const Call& call, const Question& question) {
  v1::ClassifyResponse reply;
  reply.set_operating_point(question.operating_point);
  reply.set_threshold(question.score_threshold);
  reply.set_frame(std::max(1, question.image.frame()));
  v1::Provenance& provenance = *reply.mutable_provenance();
  provenance.set_request_id(call.request_id);
  provenance.set_bundle_digest(bundle.digest());
  provenance.set_notice(kNotice);
  provenance.set_calibration(bundle.calibration_name());
  provenance.set_method(question.method);
  return reply;
}

void ReportFolds(const Poll& poll, v1::ClassifyResponse& reply) {
  reply.mutable_provenance()->mutable_folds_voted()->Assign(poll.voted.begin(), poll.voted.end());
  reply.mutable_provenance()->mutable_folds_missing()->Assign(poll.missing.begin(),
                                                              poll.missing.end());
  reply.set_degraded(!poll.missing.empty());
}

Future<bool> Score(const Services& services, const Call& call, const Question& question,
                   StageClock& clock, Analysis& analysis) {
  Lesions& lesions = *analysis.reply.mutable_lesions();
  if (analysis.reply.degraded()) {
    for (v1::Lesion& lesion : lesions) WithholdVerdict(lesion, WhyDegraded(analysis.reply));
    co_return true;
  }
  clock.Start("classify");
  const pb::ScoreRequest crops = co_await services.workers.Submit(
      call, [&] { return CropLesions(analysis.image, services.bundle, lesions); });
  const pb::ScoreResponse scores = co_await services.backends.score(call, crops);
  co_await ApplyScores(scores, lesions);
  if (question.extras.saliency() && !crops.crops().empty()) {
    clock.Start("saliency");
    co_await AddSaliency(services, call, analysis.image, crops, analysis.reply);
  }
  co_return true;
}

void Count(const v1::ClassifyResponse& reply, Metrics& metrics) {
  metrics.CountImage(v1::Outcome_Name(reply.outcome()), reply.degraded());
  for (const v1::Lesion& lesion : reply.lesions()) {
    if (lesion.has_malignancy_score()) metrics.RecordScore(lesion.malignancy_score());
    if (lesion.has_fold_agreement()) metrics.RecordAgreement(lesion.fold_agreement());
  }
}

}  // namespace

Future<Analysis> Analyze(const Services& services, Call call, Question question) {
  Analysis analysis{.reply = EmptyReply(services.bundle, call, question)};
  pb::PreprocessResponse& image = analysis.image;
  v1::ClassifyResponse& reply = analysis.reply;
  StageClock clock(services.metrics, *reply.mutable_provenance());

  clock.Start("preprocess");
  image = co_await Preprocess(services, call, question);
  analysis.memory = co_await Ready(call.Reserve(image.grey().size() + image.filled_grey().size()));
  const Lease working =
      co_await Ready(call.Reserve(kWorkingBytesAPixel * ImageSize(image.layout()).area()));
  *reply.mutable_left_out() = image.left_out();
  reply.mutable_source()->set_sop_instance_uid(image.sop_instance_uid());
  reply.set_frame_count(image.frame_count());
  reply.set_no_spacing_reason(image.no_spacing_reason());
  for (const pb::Frame& frame : image.layout().frames()) {
    *reply.add_scan_areas() = frame.scan_area();
  }

  const std::string not_assessed = WhyNotAnalysable(question, image);
  if (not_assessed.empty()) {
    Outliner outliner(services, call, question, image, clock);
    TakeOutline(co_await outliner.Find(), reply);
    ReportFolds(outliner.poll(), reply);
    analysis.ballots = outliner.poll().ballots;
  } else {
    *reply.mutable_mask() = EncodeMask({}, {}, ImageSize(image.layout()));
  }
  if (question.classify && !reply.lesions().empty()) {
    co_await Score(services, call, question, clock, analysis);
  }
  clock.Stop();
  Conclude(question, not_assessed, reply);
  Count(reply, services.metrics);
  co_return std::move(analysis);
}

}  // namespace sonofold
