#include "common/scan/video.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/bytes.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/imaging/limits.h"

namespace sonofold {
namespace {

using std::string_view_literals::operator""sv;

constexpr size_t kBmpSizeEnd = 6;  // A BMP starts with "BM" and its own size.
constexpr size_t kMaxListingBytes = 4 << 20;
// H.264 and HEVC keep up to 17 frames, of up to 3 bytes a pixel.
constexpr size_t kDecoderBytesAPixel = 51;
constexpr const char* kDamaged =
    "the video is truncated or damaged, has no pictures, or is not MPEG, H.264, HEVC, VP9, Motion "
    "JPEG or uncompressed";

// The file is a stranger's, so ffmpeg may open nothing else, and use only these parts of itself.
std::vector<std::string> Arguments(const std::string& output) {
  return absl::StrSplit(
      absl::StrCat("ffmpeg -nostdin -loglevel quiet -xerror -err_detect explode -threads 1 "
                   "-filter_threads 1 -protocol_whitelist fd "
                   "-format_whitelist mov,avi,matroska,mpeg,mpegts,mpegvideo,h264,hevc "
                   "-codec_whitelist h264,hevc,mpeg1video,mpeg2video,mpeg4,msmpeg4,msvideo1,mjpeg,"
                   "vp8,vp9,ffv1,rawvideo -max_pixels ",
                   kMaxVideoPixels, " -i fd: -map 0:V:0 -frames:v ", kMaxClipFrames + 1, " ",
                   output, " -"),
      ' ');
}

}  // namespace

// A run of ffmpeg that reads a file from its start.
class VideoDecoder::Process {
 public:
  Process() = default;
  ~Process() {
    if (id_ != 0) kill(id_, SIGKILL);
    Succeeded();
    if (output_ != nullptr) std::fclose(output_);
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  absl::Status Start(int file, std::vector<std::string> arguments) {
    std::array<int, 2> ends{};
    if (lseek(file, 0, SEEK_SET) != 0 || pipe2(ends.data(), O_CLOEXEC) != 0) {
      return absl::ErrnoToStatus(errno, "cannot decode the video");
    }
    output_ = fdopen(ends[0], "rb");
    std::vector<char*> argv;
    argv.reserve(arguments.size() + 1);
    for (std::string& argument : arguments) argv.push_back(argument.data());
    argv.push_back(nullptr);
    const std::filesystem::path beside = ShippedPath("ffmpeg");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, file, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    const int error =
        posix_spawnp(&id_, std::filesystem::exists(beside) ? beside.c_str() : "ffmpeg", &actions,
                     nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error == ENOENT) return Invalid("a video needs the ffmpeg program, which is not installed");
    return absl::ErrnoToStatus(error, "cannot run ffmpeg");
  }

  // Fewer only at the end.
  std::string Read(size_t bytes) {
    std::string text;
    text.resize_and_overwrite(
        bytes, [&](char* data, size_t) { return std::fread(data, 1, bytes, output_); });
    return text;
  }

  // Waits for its end.
  bool Succeeded() {
    if (id_ != 0) waitpid(std::exchange(id_, 0), &status_, 0);
    return status_ == 0;
  }

 private:
  pid_t id_ = 0;
  int status_ = -1;
  std::FILE* output_ = nullptr;
};

bool IsVideo(std::string_view start) {
  if (start.size() < 12) return false;
  constexpr size_t kPacket = 188;  // Of a transport stream. Each starts with a G.
  if (start.size() > 2 * kPacket && start[0] == 'G' && start[kPacket] == 'G' &&
      start[2 * kPacket] == 'G') {
    return true;
  }
  const std::string_view kind = start.substr(4, 4);
  const std::string_view brand = start.substr(8, 4);
  // HEIC and AVIF pictures come in MP4's kind of container.
  if (kind == "ftyp") return !brand.starts_with("hei") && brand != "mif1" && brand != "avif";
  return kind == "moov" || kind == "mdat" || kind == "wide" || brand == "AVI " ||
         start.starts_with("\x1A\x45\xDF\xA3") || start.starts_with("\0\0\1\xBA"sv) ||
         start.starts_with("\0\0\1\xB3"sv);
}

VideoDecoder::VideoDecoder(bool square_pixels)
    : square_pixels_(square_pixels), file_(memfd_create("video", MFD_CLOEXEC)) {}

VideoDecoder::~VideoDecoder() { close(file_); }

absl::Status VideoDecoder::Append(std::string_view bytes) {
  file_bytes_ += bytes.size();
  if (file_bytes_ > kMaxVideoBytes) {
    return Invalid("the video is over the limit of ", kMaxVideoBytes >> 20, " MiB");
  }
  if (write(file_, bytes.data(), bytes.size()) == std::ssize(bytes)) return absl::OkStatus();
  return absl::ResourceExhaustedError("there is no room for the video");
}

absl::StatusOr<int> VideoDecoder::Probe() {
  Process lister;
  RETURN_IF_ERROR(lister.Start(file_, Arguments("-c copy -f framecrc")));
  const std::string listing = lister.Read(kMaxListingBytes);
  if (listing.size() == kMaxListingBytes || !lister.Succeeded()) return Invalid(kDamaged);
  int frames = 0;
  size_t width = 0;
  size_t height = 0;
  for (std::string_view line : absl::StrSplit(listing, '\n', absl::SkipEmpty())) {
    if (!line.starts_with('#')) ++frames;
    if (!absl::ConsumePrefix(&line, "#dimensions 0: ")) continue;
    const std::pair<std::string_view, std::string_view> sides = absl::StrSplit(line, 'x');
    if (!absl::SimpleAtoi(sides.first, &width) || !absl::SimpleAtoi(sides.second, &height)) break;
  }
  if (frames == 0 || width * height == 0) return Invalid(kDamaged);
  if (frames > kMaxClipFrames) return Invalid("the video has over ", kMaxClipFrames, " frames");
  if (width * height > kMaxVideoPixels) return Invalid("the video is over 4096 x 2304 pixels");
  decoder_bytes_ = kDecoderBytesAPixel * width * height;
  return frames;
}

absl::StatusOr<std::optional<std::string>> VideoDecoder::Next() {
  if (decoder_ == nullptr) {
    decoder_ = std::make_unique<Process>();
    RETURN_IF_ERROR(decoder_->Start(
        file_, Arguments(absl::StrCat(square_pixels_ ? "-vf scale=iw*clip(sar\\,0.25\\,4):ih " : "",
                                      "-sws_flags accurate_rnd+full_chroma_int+bicubic "
                                      "-fps_mode passthrough -threads 1 -pix_fmt bgr24 -c:v bmp "
                                      "-f image2pipe"))));
  }
  const std::string start = decoder_->Read(kBmpSizeEnd);
  if (start.empty() && decoder_->Succeeded()) return std::nullopt;
  const size_t size = start.size() == kBmpSizeEnd ? LittleEndian(start.substr(2)) : 0;
  if (size <= kBmpSizeEnd || size > kMaxMessageBytes) return Invalid(kDamaged);
  return start + decoder_->Read(size - kBmpSizeEnd);
}

}  // namespace sonofold
