#include "services/gateway/clip.h"

#include "common/dicom/frame_splitter.h"
#include "common/imaging/limits.h"
#include "services/gateway/clip_findings.h"
#include "services/gateway/extras.h"

namespace sonofold {
namespace {

using ClipStream = Stream<v1::AnalyzeClipRequest, v1::AnalyzeClipResponse>;

// Without a limit of its own, a frame that a stalled replica holds would hold the clip for ever.
constexpr absl::Duration kMaxFrameTime = absl::Minutes(1);

// Each frame queues as a call of its own, or a long clip would go before all later calls.
Call ForOneFrame(Call call) {
  call.arrival = absl::Now();
  call.deadline = std::min(call.deadline, call.arrival + kMaxFrameTime);
  return call;
}

// The uploaded file, a frame at a time.
class Upload {
 public:
  Upload(const Services& services, const Call& call, ClipStream& stream)
      : services_(services), call_(call), stream_(stream) {}

  // Gives the first message's options.
  Future<v1::ClipOptions> Read() {
    const std::optional<v1::AnalyzeClipRequest> message = co_await stream_.read();
    co_await call_.CheckWanted();  // A broken stream ends like a finished one.
    if (!message) {
      ended_ = true;
      splitter_.End();
      co_return v1::ClipOptions();
    }
    if (std::exchange(started_, true) && message->has_options()) {
      co_return Invalid("options may come only in the first message");
    }
    bytes_ += message->chunk().size();
    if (bytes_ > kMaxClipBytes) {
      co_return absl::ResourceExhaustedError("the clip is over the limit of 1 GiB");
    }
    splitter_.Append(message->chunk());
    co_return message->options();
  }

  // Nothing after the last.
  Future<std::optional<std::string>> NextFrame() {
    for (;;) {
      std::optional<std::string> frame = co_await services_.workers.Submit(
          ForOneFrame(call_), [this] { return About("clip", splitter_.Next()); });
      if (frame || ended_) co_return frame;
      co_await Read();
    }
  }

  const std::string& header() const { return splitter_.header_bytes(); }

 private:
  const Services& services_;
  const Call& call_;
  ClipStream& stream_;
  dicom::FrameSplitter splitter_;
  size_t bytes_ = 0;
  bool started_ = false;
  bool ended_ = false;
};

}  // namespace

Future<bool> AnalyzeClip(const Services& services, Call call, ClipStream stream) {
  Upload upload(services, call, stream);
  const absl::StatusOr<Question> question = MakeQuestion(co_await upload.Read(), services.bundle);
  co_await question.status();

  ClipFindings findings;
  for (int number = 1;; ++number) {
    Question about_frame = *question;
    about_frame.clip_frame = co_await upload.NextFrame();
    if (!about_frame.clip_frame) break;
    about_frame.image.set_data(upload.header());
    about_frame.image.set_frame(number);
    v1::AnalyzeClipResponse response;
    *response.mutable_frame() =
        findings.Add(co_await Analyze(services, ForOneFrame(call), std::move(about_frame)));
    stream.write(std::move(response));
  }

  v1::ClassifyResponse summary = findings.Summarize(*question);
  summary = co_await AddExtras(services, ForOneFrame(call), question->extras,
                               findings.TakeKeyImages(), std::move(summary));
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
