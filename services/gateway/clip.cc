#include "services/gateway/clip.h"

#include "common/imaging/limits.h"
#include "common/scan/clip_reader.h"
#include "services/gateway/clip_findings.h"
#include "services/gateway/extras.h"

namespace sonofold {
namespace {

using ClipStream = Stream<v1::AnalyzeClipRequest, v1::AnalyzeClipResponse>;

// Only the folds of one frame can keep several cores busy, so a second frame fills the gaps.
constexpr size_t kFramesAtOnce = 2;

// The uploaded file, a few frames at a time.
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
      reader_.End();
      co_return v1::ClipOptions();
    }
    if (std::exchange(started_, true) && message->has_options()) {
      co_return Invalid("options may come only in the first message");
    }
    bytes_ += message->chunk().size();
    if (bytes_ > kMaxClipBytes) {
      co_return absl::ResourceExhaustedError(kClipTooLarge);
    }
    co_await About("clip", reader_.Append(message->chunk()));
    co_await Account(0);
    co_return message->options();
  }

  // Waits for one frame, but not for a second. None after the last.
  Future<std::vector<std::string>> NextFrames() {
    for (;;) {
      std::vector<std::string> frames =
          co_await services_.workers.Submit(call_.ForOneFrame(), [this] { return Split(); });
      size_t frame_bytes = 0;
      for (const std::string& frame : frames)
        frame_bytes += frame.size() + reader_.dicom_header().size();
      co_await Account(frame_bytes);
      if (!frames.empty() || ended_) co_return frames;
      co_await Read();
    }
  }

  const ClipReader& reader() const { return reader_; }

 private:
  // Reserves all that the clip now holds, with the answers that the caller has yet to take.
  absl::Status Account(size_t frame_bytes) {
    memory_.reset();
    // A frame is held twice on its way to be decoded.
    ASSIGN_OR_RETURN(
        memory_, call_.Reserve(reader_.held_bytes() + 2 * frame_bytes + stream_.unsent_bytes()));
    return absl::OkStatus();
  }

  // The frames before a fault are still answered.
  absl::StatusOr<std::vector<std::string>> Split() {
    std::vector<std::string> frames;
    while (fault_.ok() && frames.size() < kFramesAtOnce) {
      absl::StatusOr<std::optional<std::string>> frame = About("clip", reader_.Next());
      fault_ = frame.status();
      if (!frame.ok() || !*frame) break;
      frames.push_back(**std::move(frame));
    }
    if (frames.empty()) RETURN_IF_ERROR(fault_);
    return frames;
  }

  const Services& services_;
  const Call& call_;
  ClipStream& stream_;
  ClipReader reader_;
  Lease memory_;
  absl::Status fault_;
  size_t bytes_ = 0;
  bool started_ = false;
  bool ended_ = false;
};

}  // namespace

Future<bool> AnalyzeClip(const Services& services, Call call, ClipStream stream) {
  Upload upload(services, call, stream);
  const absl::StatusOr<AnalysisRequest> asked =
      CheckRequest(co_await upload.Read(), services.bundle);
  co_await asked.status();

  ClipFindings findings;
  for (int number = 0;;) {
    std::vector<std::string> encoded = co_await upload.NextFrames();
    if (encoded.empty()) break;
    std::vector<Future<Analysis>> running;
    for (std::string& pixels : encoded) {
      AnalysisRequest about_frame = *asked;
      about_frame.clip_frame = std::move(pixels);
      about_frame.image.set_data(upload.reader().dicom_header());
      about_frame.image.set_frame(++number);
      running.push_back(Analyze(services, call.ForOneFrame(), std::move(about_frame)));
    }
    std::vector<absl::StatusOr<Analysis>> frames = co_await All(std::move(running));
    for (absl::StatusOr<Analysis>& frame : frames) {
      co_await frame.status();
      frame->reply.set_frame_count(upload.reader().frame_count());
      v1::AnalyzeClipResponse response;
      *response.mutable_frame() = findings.Add(*std::move(frame));
      stream.write(std::move(response));
    }
  }

  v1::ClassifyResponse summary = findings.Summarize(*asked, upload.reader().WhyFramesAreLeftOut());
  summary = co_await AddExtras(services, call.ForOneFrame(), asked->extras,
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
