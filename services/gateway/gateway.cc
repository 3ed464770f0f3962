#include "services/gateway/gateway.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_join.h"
#include "common/imaging/codec.h"
#include "common/imaging/phantom.h"
#include "common/lesion/messages.h"
#include "common/lesion/placement.h"
#include "services/gateway/findings.h"
#include "services/gateway/stage_clock.h"

namespace sonofold {

namespace pb = internal::v1;

Future<v1::SegmentResponse> Gateway::Segment(Call call, v1::SegmentRequest request) const {
  v1::ClassifyResponse answer = co_await Answer(call, MakeQuestion(std::move(request), bundle_));
  v1::SegmentResponse reply;
  reply.set_outcome(answer.outcome());
  reply.set_reason(answer.reason());
  reply.mutable_lesions()->Swap(answer.mutable_lesions());
  reply.mutable_mask()->Swap(answer.mutable_mask());
  reply.mutable_scan_areas()->Swap(answer.mutable_scan_areas());
  reply.set_allocated_pictures(answer.release_pictures());
  reply.mutable_provenance()->Swap(answer.mutable_provenance());
  co_return reply;
}

Future<v1::ClassifyResponse> Gateway::Classify(Call call, v1::ClassifyRequest request) const {
  return Answer(std::move(call), MakeQuestion(std::move(request), bundle_));
}

Future<v1::ClassifyResponse> Gateway::Answer(Call call, absl::StatusOr<Question> question) const {
  co_await question.status();
  v1::ClassifyResponse reply;
  reply.set_operating_point(question->operating_point);
  reply.set_threshold(question->score_threshold);
  v1::Provenance& provenance = *reply.mutable_provenance();
  provenance.set_request_id(call.request_id);
  provenance.set_bundle_digest(bundle_.digest());
  provenance.set_notice(kNotice);
  StageClock clock(metrics_, provenance);

  clock.Start("preprocess");
  const pb::Frame frame = co_await Preprocess(call, *question);

  pb::Outline outline;
  if (!frame.out_of_scope().empty()) {
    *outline.mutable_mask() = EncodeMask({}, {}, ImageSize(frame.placement()));
  } else if (question->mask) {
    clock.Start("measure");
    outline = co_await Measure(call, *question->mask, frame);
  } else {
    clock.Start("folds");
    std::vector<v1::Mask> masks = co_await AskFolds(call, *question, frame);
    provenance.mutable_folds_voted()->Assign(question->folds.begin(), question->folds.end());
    clock.Start("vote");
    outline = co_await Vote(call, *question, frame, std::move(masks));
  }
  if (frame.out_of_scope().empty()) *reply.add_scan_areas() = frame.placement().scan_area();
  Lesions& lesions = *reply.mutable_lesions() = std::move(*outline.mutable_lesions());
  *reply.mutable_mask() = std::move(*outline.mutable_mask());
  if (question->extras.vote_map()) {
    reply.mutable_pictures()->set_vote_map_png(outline.vote_map_png());
  }

  if (question->classify && !lesions.empty()) {
    clock.Start("classify");
    pb::ScoreRequest crops =
        co_await workers_.Submit(call, [&] { return CropLesions(frame, bundle_, lesions); });
    const pb::ScoreResponse scores = co_await backends_.score(call, std::move(crops));
    co_await ApplyScores(scores, question->score_threshold, lesions);
  }
  Conclude(*question, frame, reply);

  if (question->extras.overlay()) {
    clock.Start("pictures");
    std::string png = co_await workers_.Submit(call, [&] { return OverlayPng(frame, reply); });
    reply.mutable_pictures()->set_overlay_png(std::move(png));
  }
  clock.Stop();
  co_return reply;
}

// Takes the question's files, and leaves a mask picture decoded in its place.
Future<pb::Frame> Gateway::Preprocess(const Call& call, Question& question) const {
  pb::PreprocessRequest request;
  request.set_bundle_digest(bundle_.digest());
  *request.mutable_image() = std::move(question.image);
  if (question.mask_image) *request.mutable_mask_image() = std::move(*question.mask_image);
  request.set_want_pixels(question.classify || question.extras.overlay());
  request.set_want_colour(question.classify);
  pb::PreprocessResponse response = co_await backends_.preprocess(call, std::move(request));
  if (response.has_mask()) question.mask = std::move(*response.mutable_mask());
  co_await CheckTarget(question, ImageSize(response.frame().placement()));
  co_return std::move(*response.mutable_frame());
}

Future<std::vector<v1::Mask>> Gateway::AskFolds(const Call& call, const Question& question,
                                                const pb::Frame& frame) const {
  std::vector<Future<pb::MarkResponse>> asked;
  asked.reserve(question.folds.size());
  for (const int fold : question.folds) asked.push_back(AskFold(call, fold, frame));
  std::vector<absl::StatusOr<pb::MarkResponse>> answers = co_await All(std::move(asked));
  co_await call.CheckWanted();

  std::vector<v1::Mask> masks;
  std::vector<std::string> missing;
  absl::Status first_failure;
  for (size_t i = 0; i < answers.size(); ++i) {
    if (answers[i].ok()) {
      masks.push_back(std::move(*answers[i]->mutable_mask()));
    } else {
      missing.push_back(absl::StrCat("fold ", question.folds[i]));
      first_failure.Update(answers[i].status());
    }
  }
  if (missing.empty()) co_return masks;
  const bool our_own_limit =
      absl::IsResourceExhausted(first_failure) || absl::IsDeadlineExceeded(first_failure);
  co_return absl::Status(
      our_own_limit ? first_failure.code() : absl::StatusCode::kUnavailable,
      absl::StrCat("no answer from ", absl::StrJoin(missing, ", "), ": ", first_failure.message()));
}

Future<pb::MarkResponse> Gateway::AskFold(const Call& call, int fold,
                                          const pb::Frame& frame) const {
  const absl::Cleanup timer = [this, fold, start = absl::Now()] {
    metrics_.RecordFold(fold, absl::Now() - start);
  };
  pb::MarkRequest request;
  request.set_bundle_digest(bundle_.digest());
  request.set_fold(fold);
  request.set_network_input(frame.network_input());
  co_return co_await backends_.folds[fold](call, std::move(request));
}

Future<pb::Outline> Gateway::Vote(const Call& call, const Question& question,
                                  const pb::Frame& frame, std::vector<v1::Mask> masks) const {
  pb::VoteRequest request;
  request.set_bundle_digest(bundle_.digest());
  *request.mutable_placement() = frame.placement();
  for (v1::Mask& mask : masks) *request.add_masks() = std::move(mask);
  request.set_threshold(question.vote_threshold);
  if (question.point) *request.mutable_point() = *question.point;
  request.set_want_vote_map(question.extras.vote_map());
  pb::VoteResponse response = co_await backends_.vote(call, std::move(request));
  co_return std::move(*response.mutable_outline());
}

Future<pb::Outline> Gateway::Measure(const Call& call, const v1::Mask& mask,
                                     const pb::Frame& frame) const {
  pb::MeasureRequest request;
  request.set_bundle_digest(bundle_.digest());
  *request.mutable_placement() = frame.placement();
  *request.mutable_mask() = mask;
  pb::MeasureResponse response = co_await backends_.measure(call, std::move(request));
  co_return std::move(*response.mutable_outline());
}

v1::GetModelInfoResponse Gateway::ModelInfo() const {
  v1::GetModelInfoResponse info;
  info.set_name(bundle_.manifest().name());
  info.set_bundle_digest(bundle_.digest());
  info.set_fold_count(bundle_.fold_count());
  info.set_high_sensitivity_threshold(bundle_.classifier().high_sensitivity_threshold());
  info.set_high_specificity_threshold(bundle_.classifier().high_specificity_threshold());
  info.set_notice(kNotice);
  return info;
}

Api Gateway::api() const {
  return {.segment = std::bind_front(&Gateway::Segment, this),
          .classify = std::bind_front(&Gateway::Classify, this),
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
