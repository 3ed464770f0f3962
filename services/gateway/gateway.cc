#include "services/gateway/gateway.h"

#include "common/imaging/codec.h"
#include "common/imaging/phantom.h"
#include "common/lesion/messages.h"
#include "services/gateway/clip.h"
#include "services/gateway/extras.h"
#include "services/gateway/findings.h"
#include "services/gateway/live.h"

namespace sonofold {

Future<v1::SegmentResponse> Gateway::Segment(Call call, v1::SegmentRequest request) const {
  co_return AsSegmentResponse(
      co_await Answer(call, MakeQuestion(std::move(request), services_.bundle)));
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
          .segment_stream = std::bind_front(SegmentStream, std::cref(services_)),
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
  request.mutable_vote()->set_require_all(true);
  RETURN_IF_ERROR(Classify(call, request).Wait().status());
  *request.mutable_mask() = EncodeMask(phantom.mask);  // The folds may have found nothing to score.
  return Classify(call, request).Wait().status();
}

}  // namespace sonofold
