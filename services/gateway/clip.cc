#include "services/gateway/clip.h"

#include "services/gateway/frames.h"

namespace sonofold {
namespace {

using ClipStream = Stream<v1::AnalyzeClipRequest, v1::AnalyzeClipResponse>;
using Message = std::optional<v1::AnalyzeClipRequest>;

// `first` has been read already.
Future<std::optional<std::string>> NextChunk(const Call& call, const ClipStream& stream,
                                             std::optional<Message>& first) {
  Message message;
  if (first) {
    message = *std::exchange(first, std::nullopt);
  } else {
    message = co_await stream.read();
    if (message && message->has_options()) {
      co_return Invalid("options may come only in the first message");
    }
  }
  co_await call.CheckWanted();  // A broken stream ends like a finished one.
  if (!message) co_return std::nullopt;
  co_return std::move(*message->mutable_chunk());
}

}  // namespace

Future<bool> AnalyzeClip(const Services& services, Call call, ClipStream stream) {
  std::optional<Message> first = co_await stream.read();
  const AnalysisRequest asked = co_await Ready(
      CheckRequest(*first ? (*first)->options() : v1::ClipOptions(), services.bundle));
  const auto write_frame = [&](v1::FrameResult frame) {
    v1::AnalyzeClipResponse response;
    *response.mutable_frame() = std::move(frame);
    stream.write(std::move(response));
  };
  const ClipFeed feed{[&] { return NextChunk(call, stream, first); }, write_frame,
                      stream.unsent_bytes};
  AnalyzedClip clip = co_await AnalyzeFrames(services, call, asked, feed);

  v1::ClassifyResponse summary =
      co_await AddExtras(services, call.ForOneFrame(), asked.extras, std::move(clip.key_images),
                         std::move(clip.summary), std::move(clip.outlines));
  for (v1::DicomObject& object : *summary.mutable_dicom_objects()) {
    v1::AnalyzeClipResponse response;
    *response.mutable_dicom_object() = std::move(object);
    stream.write(std::move(response));
  }
  summary.clear_dicom_objects();
  v1::AnalyzeClipResponse last;
  *last.mutable_summary() = std::move(summary);
  stream.write(std::move(last));
  co_return true;
}

}  // namespace sonofold
