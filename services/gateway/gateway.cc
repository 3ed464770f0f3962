#include "services/gateway/gateway.h"

#include "common/imaging/codec.h"
#include "common/imaging/phantom.h"
#include "common/lesion/messages.h"
#include "services/gateway/clip.h"
#include "services/gateway/extras.h"
#include "services/gateway/findings.h"

namespace sonofold {

Future<v1::SegmentResponse> Gateway::Segment(Call call, v1::SegmentRequest request) const {
  v1::ClassifyResponse answer =
      co_await Answer(call, MakeQuestion(std::move(request), services_.bundle));
  v1::SegmentResponse reply;
  reply.set_outcome(answer.outcome());
  reply.set_reason(answer.reason());
  reply.mutable_lesions()->Swap(answer.mutable_lesions());
  reply.mutable_mask()->Swap(answer.mutable_mask());
  reply.mutable_scan_areas()->Swap(answer.mutable_scan_areas());
  reply.set_allocated_pictures(answer.release_pictures());
  reply.mutable_provenance()->Swap(answer.mutable_provenance());
  reply.set_no_spacing_reason(answer.no_spacing_reason());
  reply.mutable_dicom_objects()->Swap(answer.mutable_dicom_objects());
  reply.set_frame(answer.frame());
  reply.set_frame_count(answer.frame_count());
  co_return reply;
}

Future<v1::ClassifyResponse> Gateway::Classify(Call call, v1::ClassifyRequest request) const {
  const std::optional<v1::ClassifyRequest> second =
      request.has_second_view() ? std::optional(SecondViewOf(request)) : std::nullopt;
  v1::ClassifyResponse reply =
      co_await Answer(call, MakeQuestion(std::move(request), services_.bundle));
  if (second) {
    *reply.mutable_second_view() =
        co_await About("second_view", Answer(call, MakeQuestion(*second, services_.bundle)));
    *reply.mutable_both_views() = JudgeBothViews(reply, reply.second_view());
  }
  co_return reply;
}

Future<v1::ClassifyResponse> Gateway::Answer(Call call, absl::StatusOr<Question> question) const {
  co_await question.status();
  const v1::Extras extras = question->extras;
  Analysis analysis = co_await Analyze(services_, call, *std::move(question));
  KeyImages images;
  images[analysis.reply.frame()] = std::move(analysis.image);
  co_return co_await AddExtras(services_, call, extras, std::move(images),
                               std::move(analysis.reply));
}

v1::GetModelInfoResponse Gateway::ModelInfo() const {
  const Bundle& bundle = services_.bundle;
  v1::GetModelInfoResponse info;
  info.set_name(bundle.manifest().name());
  info.set_bundle_digest(bundle.digest());
  info.set_fold_count(bundle.fold_count());
  info.set_high_sensitivity_threshold(bundle.thresholds().high_sensitivity);
  info.set_high_specificity_threshold(bundle.thresholds().high_specificity);
  info.set_calibration(bundle.calibration_name());
  info.set_notice(kNotice);
  return info;
}

Api Gateway::api() const {
  return {.segment = std::bind_front(&Gateway::Segment, this),
          .classify = std::bind_front(&Gateway::Classify, this),
          .analyze_clip = std::bind_front(AnalyzeClip, std::cref(services_)),
          .get_model_info = [this](const Call&, const v1::GetModelInfoRequest&) {
            return Ready<v1::GetModelInfoResponse>(ModelInfo());
          }};
}

absl::Status Gateway::WarmUp() const {
  const Call call{.request_id = "warm-up", .deadline = absl::Now() + absl::Seconds(10)};
  const Phantom phantom = DrawPhantom();
  v1::ClassifyRequest request;
  request.mutable_image()->set_data(EncodePng(phantom.image));
  RETURN_IF_ERROR(Classify(call, request).Wait().status());
  *request.mutable_mask() = EncodeMask(phantom.mask);  // The folds may have found nothing to score.
  return Classify(call, request).Wait().status();
}

}  // namespace sonofold
