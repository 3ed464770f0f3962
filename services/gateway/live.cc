#include "services/gateway/live.h"

#include <deque>
#include <ranges>

#include "common/lesion/messages/layout.h"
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

// Replaces the frame's lesions by those that at least two of the last three frames agree on.
Future<bool> Steady(const Services& services, const Call& call, std::deque<v1::Mask>& recent,
                    Analysis& frame) {
  const v1::Mask& mask = frame.reply.mask();
  if (!recent.empty() && (recent[0].width() != mask.width() || recent[0].height() != mask.height()))
    recent.clear();
  if (recent.size() == 3) recent.pop_front();
  recent.push_back(mask);
  if (recent.size() < 3) co_return true;

  pb::SteadyRequest masks;
  masks.set_bundle_digest(services.bundle.digest());
  *masks.mutable_layout() = frame.image.layout();
  masks.mutable_masks()->Assign(recent.begin(), recent.end());
  pb::SteadyResponse agreed = co_await services.backends.steady(call, std::move(masks));

  pb::UnfinishedImage request;
  *request.mutable_layout() = frame.image.layout();
  request.set_method(v1::METHOD_VOTE);
  *request.mutable_votes() = std::move(*agreed.mutable_views());
  for (auto&& [steady, own] : std::views::zip(*request.mutable_votes(), frame.vote.views())) {
    steady.set_shares(own.shares());
  }
  TakeLesions(co_await services.Finish(call, std::move(request)), frame.reply);
  co_return true;
}

Future<v1::SegmentResponse> Outline(const Services& services, Call call, AnalysisRequest asked,
                                    std::deque<v1::Mask>* recent) {
  const Lease memory = co_await Ready(call.Reserve(asked.image.data().size()));
  const AnalysisRequest bare{.method = asked.method};
  Analysis frame = co_await Analyze(services, call, std::move(asked));
  if (recent != nullptr && frame.image.layout().views().empty()) {
    recent->clear();
  } else if (recent != nullptr) {
    co_await Steady(services, call, *recent, frame);
    Conclude(bare, "", frame.reply);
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
  const AnalysisRequest asked = co_await Ready(CheckRequest(options, services.bundle));
  const auto frames = std::make_shared<Newest<Request>>();
  if (!options.lossless()) (void)KeepReading(stream, frames);

  std::deque<v1::Mask> recent;
  while (next.item) {
    std::vector<Future<v1::SegmentResponse>> answer;
    absl::StatusOr<AnalysisRequest> about_frame =
        WithImage(asked, std::move(*next.item->mutable_image()));
    if (next.item->has_options()) {
      about_frame = Invalid("options may come only in the first message");
    }
    answer.push_back(about_frame.ok()
                         ? Outline(services, call.ForOneFrame(), *std::move(about_frame),
                                   options.steady() ? &recent : nullptr)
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
