#include "services/gateway/gateway.h"

#include "common/dicom/identity.h"
#include "common/imaging/codec.h"
#include "common/imaging/phantom.h"
#include "common/lesion/messages/messages.h"
#include "services/gateway/clip.h"
#include "services/gateway/exam.h"
#include "services/gateway/extras.h"
#include "services/gateway/findings.h"
#include "services/gateway/live.h"

namespace sonofold {
namespace {

Future<Analysis> Ask(const Services& services, const Call& call,
                     absl::StatusOr<AnalysisRequest> asked) {
  return asked.ok() ? Analyze(services, call, *std::move(asked)) : Ready<Analysis>(asked.status());
}

Future<v1::ClassifyResponse> Finish(const Services& services, Call call, v1::Extras extras,
                                    Analysis analysis) {
  const Lease memory = std::move(analysis.memory);  // As a parameter it would outlast the reply.
  KeyImages images;
  images[analysis.reply.frame()] = std::move(analysis.image);
  co_return co_await AddExtras(services, call, extras, std::move(images),
                               std::move(analysis.reply));
}

// A picture says nothing of whose it is, and so passes.
absl::StatusOr<bool> CheckSameBreast(const Analysis& first, const Analysis& second) {
  if (first.image.dicom_header().empty() || second.image.dicom_header().empty()) return true;
  ASSIGN_OR_RETURN(const dicom::Header one, dicom::ParseHeader(first.image.dicom_header()));
  ASSIGN_OR_RETURN(const dicom::Header other, dicom::ParseHeader(second.image.dicom_header()));
  RETURN_IF_ERROR(About("second_view", dicom::CheckSameBreast(one, other)));
  return true;
}

}  // namespace

Future<v1::SegmentResponse> Gateway::Segment(Call call, v1::SegmentRequest request) const {
  const v1::Extras extras = request.extras();
  Analysis analysis =
      co_await Ask(services_, call, CheckRequest(std::move(request), services_.bundle));
  co_return AsSegmentResponse(co_await Finish(services_, call, extras, std::move(analysis)));
}

Future<v1::ClassifyResponse> Gateway::Classify(Call call, v1::ClassifyRequest request) const {
  const v1::Extras extras = request.extras();
  std::optional<v1::ClassifyRequest> other_side;
  if (request.has_second_view()) other_side = SecondViewOf(request);
  Analysis first =
      co_await Ask(services_, call, CheckRequest(std::move(request), services_.bundle));
  if (other_side) {
    Analysis second = co_await About(
        "second_view",
        Ask(services_, call, CheckRequest(*std::move(other_side), services_.bundle)));
    co_await services_.workers.Submit(call, [&] { return CheckSameBreast(first, second); });
    *first.reply.mutable_both_views() = JudgeBothViews(first.reply, second.reply);
    *first.reply.mutable_second_view() = std::move(second.reply);
  }
  co_return co_await Finish(services_, call, extras, std::move(first));
}

v1::GetModelInfoResponse Gateway::ModelInfo(const Call& call) const {
  const Bundle& bundle = services_.bundle;
  v1::GetModelInfoResponse info;
  info.set_name(bundle.manifest().name());
  info.set_bundle_digest(bundle.digest());
  info.set_fold_count(bundle.fold_count());
  info.set_high_sensitivity_threshold(bundle.thresholds().high_sensitivity);
  info.set_high_specificity_threshold(bundle.thresholds().high_specificity);
  info.set_calibration(bundle.calibration_name());
  info.set_notice(kNotice);
  info.mutable_bands()->set_from_4a(bundle.bands()[0]);
  info.mutable_bands()->set_from_4b(bundle.bands()[1]);
  info.mutable_bands()->set_from_4c(bundle.bands()[2]);
  info.set_caller(call.caller);
  return info;
}

Api Gateway::api() const {
  return {.segment = std::bind_front(&Gateway::Segment, this),
          .classify = std::bind_front(&Gateway::Classify, this),
          .segment_stream = std::bind_front(SegmentStream, std::cref(services_)),
          .analyze_clip = std::bind_front(AnalyzeClip, std::cref(services_)),
          .analyze_exam = std::bind_front(AnalyzeExam, std::cref(services_)),
          .get_model_info = [this](const Call& call, const v1::GetModelInfoRequest&) {
            return Ready<v1::GetModelInfoResponse>(ModelInfo(call));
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
