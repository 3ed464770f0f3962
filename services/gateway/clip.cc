#include "services/gateway/clip.h"

#include "common/dicom/frame_splitter.h"
#include "common/imaging/codec.h"
#include "common/imaging/limits.h"
#include "common/lesion/layout.h"
#include "services/gateway/clip_findings.h"
#include "services/gateway/extras.h"

namespace sonofold {
namespace {

using ClipStream = Stream<v1::AnalyzeClipRequest, v1::AnalyzeClipResponse>;

absl::StatusOr<std::string> Preview(const internal::v1::PreprocessResponse& image) {
  ASSIGN_OR_RETURN(const cv::Mat grey, GreyOf(image));
  return EncodePreview(grey);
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
      co_return absl::ResourceExhaustedError(kClipTooLarge);
    }
    splitter_.Append(message->chunk());
    co_return message->options();
  }

  // Nothing after the last.
  Future<std::optional<std::string>> NextFrame() {
    for (;;) {
      std::optional<std::string> frame = co_await services_.workers.Submit(
          call_.ForOneFrame(), [this] { return About("clip", splitter_.Next()); });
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
    const Call frame_call = call.ForOneFrame();
    Analysis frame = co_await Analyze(services, frame_call, std::move(about_frame));
    std::string preview;
    if (question->extras.scan()) {
      preview = co_await services.workers.Submit(frame_call, [&] { return Preview(frame.image); });
    }
    *response.mutable_frame() = findings.Add(std::move(frame));
    response.mutable_frame()->set_preview_jpeg(std::move(preview));
    stream.write(std::move(response));
  }

  v1::ClassifyResponse summary = findings.Summarize(*question);
  summary = co_await AddExtras(services, call.ForOneFrame(), question->extras,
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
