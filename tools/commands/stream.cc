// `sonofold stream`.

#include <fstream>
#include <print>

#include "absl/strings/str_format.h"
#include "common/base/progress.h"
#include "common/lesion/messages/json.h"
#include "common/lesion/messages/messages.h"
#include "common/scan/clip_reader.h"
#include "common/scan/scan.h"
#include "tools/commands/commands.h"
#include "tools/support/client.h"
#include "tools/support/inputs.h"

namespace sonofold {
namespace {

namespace fs = std::filesystem;

struct StreamOptions {
  std::vector<fs::path> inputs;
  int fps = 30;
  bool lossless = false;
  bool steady = false;
  ClientOptions client;
};

// The frames of some files, in turn. A clip is never held whole, and its frames go as raw pixels.
class Frames {
 public:
  explicit Frames(const std::vector<Input>& files) : files_(files) {}

  // Nothing after the last.
  absl::StatusOr<std::optional<v1::Image>> Next() {
    for (; next_ < files_.size(); ++next_) {
      const auto& [name, file, fault] = files_[next_];
      RETURN_IF_ERROR(fault);
      if (!reader_ && !IsClip(file)) return ReadImage(files_[next_++].file);
      if (!reader_) {
        reader_.emplace();
        clip_ = std::ifstream(file, std::ios::binary);
      }
      ASSIGN_OR_RETURN(std::optional<v1::Image> frame, About(name.string(), NextOfClip()));
      if (frame) return frame;
      reader_.reset();
    }
    return std::nullopt;
  }

 private:
  absl::StatusOr<std::optional<v1::Image>> NextOfClip() {
    ASSIGN_OR_RETURN(const std::optional<std::string> frame, reader_->NextFrom(clip_));
    if (!frame) {
      if (const std::string why = reader_->WhyFramesAreLeftOut(); !why.empty()) return Invalid(why);
      return std::nullopt;
    }
    ASSIGN_OR_RETURN(const Scan scan, ReadClipFrame(reader_->dicom_header(), *frame));
    // Raw pixels say nothing of that, nor of which region a spacing holds for.
    if (!scan.out_of_scope.empty()) return Invalid(scan.out_of_scope);
    v1::Image image;
    image.set_data(ToBytes(scan.grey));
    image.set_raw_width(scan.grey.cols);
    if (scan.regions.size() == 1 && scan.regions[0].spacing) {
      *image.mutable_spacing() = ToMessage(*scan.regions[0].spacing);
    }
    return image;
  }

  const std::vector<Input>& files_;
  size_t next_ = 0;
  std::ifstream clip_;
  std::optional<ClipReader> reader_;
};

absl::Status Run(const StreamOptions& options) {
  const Inputs inputs = ListInputs(options.inputs);
  for (const std::string& line : inputs.skipped) std::println(stderr, "{}", Printable(line));
  Frames frames(inputs.images);
  ASSIGN_OR_RETURN(const Client client, Client::Open(options.client, Transport::kLoopbackGrpc));
  const absl::Time start = absl::Now();
  const auto due = [&](int64_t number) { return start + absl::Seconds(number - 1) / options.fps; };
  int64_t sent = 0;
  const auto read = [&]() -> absl::StatusOr<std::optional<v1::SegmentStreamRequest>> {
    ASSIGN_OR_RETURN(std::optional<v1::Image> image, frames.Next());
    if (!image) return std::nullopt;
    v1::SegmentStreamRequest request;
    *request.mutable_image() = *std::move(image);
    request.set_frame_number(++sent);
    if (sent == 1) {
      request.mutable_options()->set_lossless(options.lossless);
      request.mutable_options()->set_steady(options.steady);
    }
    if (!options.lossless) absl::SleepFor(due(sent) - absl::Now());
    return request;
  };
  int answered = 0;
  int failed = 0;
  absl::Duration lag;
  const auto write = [&](const v1::SegmentStreamResponse& response) {
    lag = std::max(lag, absl::Now() - due(response.frame_number()));
    ++(response.has_error() || response.result().degraded() ? failed : answered);
    std::println("{}", ToJson(response).value_or(""));
    std::fflush(stdout);
  };
  RETURN_IF_ERROR(
      client.api().segment_stream({}, {[&] { return Ready(read()); }, write}).Wait().status());
  if (sent == 0) return Invalid("there are no images in ", options.inputs[0].string());
  std::println(stderr, "{} of {} frames were answered, {:.1f} a second{}. {}", answered, sent,
               answered / absl::ToDoubleSeconds(absl::Now() - start),
               options.lossless
                   ? ""
                   : absl::StrFormat(", at most %.0f ms late", absl::ToDoubleMilliseconds(lag)),
               kNotice);
  return failed == 0 ? absl::OkStatus()
                     : absl::UnknownError(absl::StrCat(failed, " frames failed"));
}

}  // namespace

void AddStream(CommandLine& program) {
  CommandLine command = program.Subcommand(
      "stream", "Replay a cine or a folder as live video; prints a line of JSON an answer");
  const auto options = std::make_shared<StreamOptions>();
  command.Required("FILE_OR_FOLDER", &options->inputs, "Clips, or single frames in order of name");
  command.Flag("--fps", &options->fps, "Frames to send a second");
  command.Range("--fps", 1, 1000);
  command.Flag("--lossless", &options->lossless, "Drop no frame, and go at the server's pace");
  command.Flag("--steady", &options->steady, "Steady the outlines over three frames");
  options->client.AddFlags(command);
  command.Examples("  sonofold stream clip.dcm --steady > frames.jsonl");
  command.OnRun([options] { return Run(*options); });
}

}  // namespace sonofold
