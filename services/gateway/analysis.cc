#include "services/gateway/analysis.h"

#include "common/lesion/layout.h"
#include "services/gateway/findings.h"
#include "services/gateway/outliner.h"
#include "services/gateway/saliency.h"
#include "services/gateway/stage_clock.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

// Takes the question's files, and leaves a mask picture decoded in its place.
Future<pb::PreprocessResponse> Preprocess(const Services& services, const Call& call,
                                          Question& question) {
  pb::PreprocessRequest request;
  request.set_bundle_digest(services.bundle.digest());
  *request.mutable_image() = std::move(question.image);
  if (question.clip_frame) request.set_clip_frame(std::move(*question.clip_frame));
  if (question.mask_image) *request.mutable_mask_image() = std::move(*question.mask_image);
  request.set_want_pixels(question.classify || question.method != v1::METHOD_VOTE ||
                          question.extras.overlay() || question.extras.secondary_capture());
  request.set_want_colour(question.classify);
  pb::PreprocessResponse image = co_await services.backends.preprocess(call, std::move(request));
  if (image.has_mask()) question.mask = std::move(*image.mutable_mask());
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

}  // namespace

Future<Analysis> Analyze(const Services& services, Call call, Question question) {
  v1::ClassifyResponse reply = EmptyReply(services.bundle, call, question);
  StageClock clock(services.metrics, *reply.mutable_provenance());

  clock.Start("preprocess");
  pb::PreprocessResponse image = co_await Preprocess(services, call, question);
  reply.set_frame_count(image.frame_count());
  reply.set_no_spacing_reason(image.no_spacing_reason());
  for (const pb::Frame& frame : image.layout().frames()) {
    *reply.add_scan_areas() = frame.scan_area();
  }

  const std::string out_of_scope = WhyNotAnalysable(question, image);
  if (out_of_scope.empty()) {
    Outliner outliner(services, call, question, image, clock);
    pb::Outline outline = co_await outliner.Find();
    reply.mutable_lesions()->Swap(outline.mutable_lesions());
    reply.mutable_mask()->Swap(outline.mutable_mask());
    for (v1::Lesion& lesion : *reply.mutable_lesions()) lesion.set_frame(reply.frame());
    if (outliner.voted())
      reply.mutable_provenance()->mutable_folds_voted()->Assign(question.folds.begin(),
                                                                question.folds.end());
    if (question.extras.vote_map()) {
      reply.mutable_pictures()->set_vote_map_png(outline.vote_map_png());
    }
  } else {
    *reply.mutable_mask() = EncodeMask({}, {}, ImageSize(image.layout()));
  }

  if (question.classify && !reply.lesions().empty()) {
    clock.Start("classify");
    Lesions& lesions = *reply.mutable_lesions();
    const pb::ScoreRequest crops = co_await services.workers.Submit(
        call, [&] { return CropLesions(image, services.bundle, lesions); });
    const pb::ScoreResponse scores = co_await services.backends.score(call, crops);
    co_await ApplyScores(scores, lesions);
    if (question.extras.saliency() && !crops.crops().empty()) {
      clock.Start("saliency");
      co_await AddSaliency(services, call, image, crops, reply);
    }
  }
  clock.Stop();
  Conclude(question, out_of_scope, reply);
  co_return Analysis{std::move(image), std::move(reply)};
}

}  // namespace sonofold
