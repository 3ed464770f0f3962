#include "services/gateway/frames.h"

#include "common/imaging/limits.h"
#include "common/scan/clip_reader.h"
#include "services/gateway/clip_findings.h"

namespace sonofold {
namespace {

// Only the folds of one frame can keep several cores busy, so a second frame fills the gaps.
constexpr size_t kFramesAtOnce = 2;

// The uploaded file, a few frames at a time.
class Upload {
 public:
  Upload(const Services& services, const Call& call, ClipFeed& feed)
      : services_(services), call_(call), feed_(feed) {}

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
  Future<bool> Read() {
    const std::optional<std::string> chunk = co_await feed_.read();
    if (!chunk) {
      ended_ = true;
      reader_.End();
      co_return true;
    }
    bytes_ += chunk->size();
    if (bytes_ > kMaxClipBytes) co_return absl::ResourceExhaustedError(kClipTooLarge);
    co_await About("clip", reader_.Append(*chunk));
    co_await Account(0);
    co_return true;
  }

  // Reserves all that the clip now holds, with the answers that the caller has yet to take.
  absl::Status Account(size_t frame_bytes) {
    memory_.reset();
    // A frame is held twice on its way to be decoded.
    ASSIGN_OR_RETURN(memory_,
                     call_.Reserve(reader_.held_bytes() + 2 * frame_bytes + feed_.unsent_bytes()));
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
  ClipFeed& feed_;
  ClipReader reader_;
  Lease memory_;
  absl::Status fault_;
  size_t bytes_ = 0;
  bool ended_ = false;
};

}  // namespace

Future<AnalyzedClip> AnalyzeFrames(const Services& services, Call call, AnalysisRequest asked,
                                   ClipFeed feed) {
  Upload upload(services, call, feed);
  ClipFindings findings(asked);
  std::vector<Lease> outlines_memory;
  for (int number = 0;;) {
    std::vector<std::string> encoded = co_await upload.NextFrames();
    if (encoded.empty()) break;
    std::vector<Future<Analysis>> running;
    for (std::string& pixels : encoded) {
      AnalysisRequest about_frame = asked;
      about_frame.want_places &= running.empty() && !findings.has_places();
      about_frame.clip_frame = std::move(pixels);
      about_frame.image.set_data(upload.reader().dicom_header());
      about_frame.image.set_frame(++number);
      running.push_back(Analyze(services, call.ForOneFrame(), std::move(about_frame)));
    }
    std::vector<absl::StatusOr<Analysis>> frames = co_await All(std::move(running));
    for (absl::StatusOr<Analysis>& frame : frames) {
      co_await frame.status();
      frame->reply.set_frame_count(upload.reader().frame_count());
      if (asked.extras.segmentation()) {
        outlines_memory.push_back(
            co_await Ready(call.Reserve(frame->reply.mask().SpaceUsedLong())));
      }
      feed.on_frame(findings.Add(*std::move(frame)));
    }
  }
  co_return std::move(findings).Summarize(upload.reader().WhyFramesAreLeftOut());
}

}  // namespace sonofold
