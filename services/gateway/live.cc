#include "services/gateway/live.h"

#include "common/lesion/layout.h"
#include "common/lesion/steadier.h"
#include "services/gateway/findings.h"
#include "services/gateway/newest.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

using Request = v1::SegmentStreamRequest;
using LiveStream = Stream<Request, v1::SegmentStreamResponse>;

Future<bool> KeepReading(LiveStream stream, std::shared_ptr<Newest<Request>> frames) {
  for (bool more = true; more;) {
    std::optional<Request> frame = co_await stream.read();
    more = frame.has_value();
    frames->Put(std::move(frame));
  }
  co_return true;
}

// Replaces the frame's lesions by those that the last few frames agree on.
Future<bool> Steady(const Services& services, const Call& call, Steadier& steadier,
                    Analysis& frame) {
  pb::MeasureRequest request;
  request.set_bundle_digest(services.bundle.digest());
  *request.mutable_layout() = frame.image.layout();
  *request.mutable_ballots() = std::move(frame.ballots);
  const double min_area = services.bundle.segmenter().min_lesion_share() *
                          AreaOf(request.layout().frames(0)).box.area();
  *request.add_masks() = co_await services.workers.Submit(call, [&]() -> absl::StatusOr<v1::Mask> {
    ASSIGN_OR_RETURN(const cv::Mat mask, DecodeMask(frame.reply.mask()));
    return EncodeMask(steadier.Add(mask, min_area));
  });
  pb::MeasureResponse measured = co_await services.backends.measure(call, std::move(request));
  TakeOutline(std::move(*measured.mutable_outline()), frame.reply);
  co_return true;
}

Future<v1::SegmentResponse> Outline(const Services& services, Call call, Question question,
                                    Steadier* steadier) {
  const Lease memory = co_await Ready(call.Reserve(question.image.data().size()));
  const Question asked{.method = question.method};
  Analysis frame = co_await Analyze(services, call, std::move(question));
  if (steadier != nullptr && frame.image.layout().frames().empty()) {
    *steadier = {};
  } else if (steadier != nullptr) {
    co_await Steady(services, call, *steadier, frame);
    Conclude(asked, "", frame.reply);
  }
  co_return AsSegmentResponse(std::move(frame.reply));
}

}  // namespace

Future<bool> SegmentStream(const Services& services, Call call, LiveStream stream) {
  Newest<Request>::Taken next;
  next.item = co_await stream.read();
  if (!next.item) co_return true;
  const v1::StreamOptions options = next.item->options();
  next.item->clear_options();
  const Question question = co_await Ready(MakeQuestion(options, services.bundle));
  const auto frames = std::make_shared<Newest<Request>>();
  if (!options.lossless()) (void)KeepReading(stream, frames);

  Steadier steadier;
  while (next.item) {
    std::vector<Future<v1::SegmentResponse>> answer;
    absl::StatusOr<Question> about_frame =
        WithImage(question, std::move(*next.item->mutable_image()));
    if (next.item->has_options()) {
      about_frame = Invalid("options may come only in the first message");
    }
    answer.push_back(about_frame.ok()
                         ? Outline(services, call.ForOneFrame(), *std::move(about_frame),
                                   options.steady() ? &steadier : nullptr)
                         : Ready<v1::SegmentResponse>(about_frame.status()));
    std::vector<absl::StatusOr<v1::SegmentResponse>> result = co_await All(std::move(answer));

    v1::SegmentStreamResponse response;
    response.set_frame_number(next.item->frame_number());
    response.set_dropped_frames(next.dropped);
    services.metrics.CountFrames(next.dropped);
    result[0].ok() ? response.mutable_result()->Swap(&*result[0])
                   : response.set_error(result[0].status().ToString());
    stream.write(std::move(response));
    co_await stream.flush();
    if (options.lossless()) {
      next.item = co_await stream.read();
    } else {
      next = co_await frames->Take();
    }
  }
  co_await call.CheckWanted();  // A broken stream ends like a finished one.
  co_return true;
}

}  // namespace sonofold
