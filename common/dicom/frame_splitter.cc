#include "common/dicom/frame_splitter.h"

#include <utility>

#include "common/base/bytes.h"
#include "common/base/status.h"
#include "common/imaging/limits.h"

namespace sonofold::dicom {
namespace {

using std::string_view_literals::operator""sv;

// Compressed pixels are items, each a tag, a length and a fragment of a frame (PS3.5 A.4).
constexpr std::string_view kItemTag = "\xFE\xFF\x00\xE0"sv;
constexpr std::string_view kEndTag = "\xFE\xFF\xDD\xE0"sv;
constexpr size_t kItemHeaderBytes = 8;

// Offset tables are often empty or wrong, so the codec's own signature tells.
bool StartsFrame(Codec codec, std::string_view fragment) {
  if (codec == Codec::kRle) return true;
  if (codec != Codec::kJpeg2000) return fragment.starts_with("\xFF\xD8\xFF");
  return fragment.starts_with("\xFF\x4F\xFF\x51") || fragment.starts_with("\0\0\0\x0CjP  "sv);
}

}  // namespace

void FrameSplitter::Append(std::string_view bytes) {
  if (pixels_over_) return;  // Only padding and signatures follow the pixels.
  buffer_.erase(0, std::exchange(read_, 0)).append(bytes);
}

absl::StatusOr<std::optional<std::string>> FrameSplitter::Next() {
  if (!header_) RETURN_IF_ERROR(TryHeader());
  if (!header_) return std::nullopt;
  std::optional<std::string> frame;
  if (!pixels_over_) {
    ASSIGN_OR_RETURN(frame,
                     header_->syntax.codec == Codec::kNone ? NextUncompressed() : NextCompressed());
  }
  if (frame && ++frames_out_ > header_->frames) {
    return Invalid("the DICOM file holds more frames than the ", header_->frames, " it declares");
  }
  if (!frame && ended_ && frames_out_ < header_->frames) {
    return Invalid("the DICOM file is truncated: it holds ", frames_out_, " of its ",
                   header_->frames, " frames");
  }
  return frame;
}

// Half a header looks like a damaged one, so a failure stands only when more bytes cannot help.
absl::Status FrameSplitter::TryHeader() {
  const bool last_try = ended_ || buffer_.size() >= kMaxMessageBytes;
  if (!last_try && buffer_.size() < retry_header_at_) return absl::OkStatus();
  retry_header_at_ = 2 * buffer_.size();
  absl::StatusOr<Header> header = ParseHeader(buffer_);
  if (!header.ok()) return last_try || !IsDicom(buffer_) ? header.status() : absl::OkStatus();
  header_ = *std::move(header);
  read_ = header_->bytes;
  header_bytes_ = buffer_.substr(0, read_);
  return absl::OkStatus();
}

absl::Status FrameSplitter::CheckFrameSize(size_t bytes) const {
  if (header_bytes_.size() + bytes <= kMaxMessageBytes) return absl::OkStatus();
  return Invalid("a DICOM frame and its header are over the limit of ", kMaxMessageBytes >> 20,
                 " MiB");
}

absl::StatusOr<std::optional<std::string>> FrameSplitter::NextUncompressed() {
  const size_t bytes = header_->frame_bytes();
  RETURN_IF_ERROR(CheckFrameSize(bytes));
  // Swapped words can straddle two frames, so whole words are taken and then trimmed.
  const size_t swap = header_->big_endian_words ? 1 : 0;
  const size_t lead = frames_out_ * bytes & swap;
  const size_t span = (lead + bytes + swap) & ~swap;
  if (Unread().size() < span) return std::nullopt;
  std::string frame(Unread().substr(0, span));
  for (size_t i = 0; swap != 0 && i < span; i += 2) std::swap(frame[i], frame[i + 1]);
  frame.erase(0, lead).resize(bytes);
  read_ += (lead + bytes) & ~swap;
  pixels_over_ = frames_out_ + 1 == header_->frames;
  return frame;
}

absl::StatusOr<std::optional<std::string>> FrameSplitter::NextCompressed() {
  while (!Unread().starts_with(kEndTag) && !(ended_ && Unread().empty())) {
    if (Unread().size() < kItemHeaderBytes) return std::nullopt;
    if (!Unread().starts_with(kItemTag)) return Invalid("the DICOM file's pixels are damaged");
    const size_t length = LittleEndian(Unread().substr(4, 4));
    RETURN_IF_ERROR(CheckFrameSize(length));
    const std::string_view fragment = Unread().substr(kItemHeaderBytes, length);
    if (fragment.size() < length) return std::nullopt;
    if (!fragments_.empty() && StartsFrame(header_->syntax.codec, fragment)) {
      return std::exchange(fragments_, "");
    }
    RETURN_IF_ERROR(CheckFrameSize(fragments_.size() + length));
    if (std::exchange(past_offset_table_, true)) fragments_.append(fragment);
    read_ += kItemHeaderBytes + length;
  }
  pixels_over_ = true;
  if (fragments_.empty()) return std::nullopt;
  return std::move(fragments_);
}

}  // namespace sonofold::dicom
