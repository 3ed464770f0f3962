#include "common/dicom/frame_splitter.h"

#include <fstream>
#include <utility>

#include "common/base/bytes.h"
#include "common/base/status.h"
#include "common/imaging/image_header.h"
#include "common/imaging/limits.h"

namespace sonofold::dicom {
namespace {

using std::string_view_literals::operator""sv;

// Compressed pixels are items, each a tag, a length and a fragment of a frame (PS3.5 A.4).
constexpr std::string_view kItemTag = "\xFE\xFF\x00\xE0"sv;
constexpr std::string_view kEndTag = "\xFE\xFF\xDD\xE0"sv;
constexpr size_t kItemHeaderBytes = 8;
constexpr const char* kNoItems =
    "the DICOM file's pixels are damaged, or not stored as its transfer syntax says";

// Offset tables are often empty or wrong, so the codec's own signature tells.
bool StartsFrame(Codec codec, std::string_view fragment) {
  if (codec == Codec::kRle) return true;
  if (codec == Codec::kJpegXl) return FormatOf(fragment) == ImageFormat::kJpegXl;
  if (codec != Codec::kJpeg2000) return fragment.starts_with("\xFF\xD8\xFF");
  return fragment.starts_with("\xFF\x4F\xFF\x51") || fragment.starts_with("\0\0\0\x0CjP  "sv);
}

}  // namespace

void FrameSplitter::Append(std::string_view bytes) {
  if (pixels_over_) return;  // Only padding and signatures follow the pixels.
  if (inflater_) return inflater_->Append(bytes);
  buffer_.erase(0, std::exchange(read_, 0)).append(bytes);
}

size_t FrameSplitter::held_bytes() const {
  return buffer_.capacity() + fragments_.capacity() + header_bytes_.size() +
         (inflater_ ? inflater_->held_bytes() : 0);
}

absl::StatusOr<bool> FrameSplitter::Refill() {
  if (!inflater_ || pixels_over_) return false;
  const size_t before = buffer_.erase(0, std::exchange(read_, 0)).size();
  RETURN_IF_ERROR(inflater_->InflateSome(buffer_));
  return buffer_.size() > before;
}

absl::Status FrameSplitter::FindHeader() {
  if (header_) return absl::OkStatus();
  if (const std::optional<size_t> start = inflater_ ? std::nullopt : DeflatedFrom(buffer_)) {
    inflater_.emplace().Append(std::exchange(buffer_, "").substr(*start));
  }
  for (bool more = true; more && !header_;) {
    ASSIGN_OR_RETURN(more, Refill());
    RETURN_IF_ERROR(TryHeader(ended_ && !more));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<std::string>> FrameSplitter::Next() {
  RETURN_IF_ERROR(FindHeader());
  if (!header_) return std::nullopt;
  if (header_->syntax.codec == Codec::kVideo) return NextOfVideo();
  std::optional<std::string> frame;
  for (bool more = true; more && !frame && !pixels_over_;) {
    ASSIGN_OR_RETURN(frame,
                     header_->syntax.codec == Codec::kNone ? NextUncompressed() : NextCompressed());
    if (!frame) {
      ASSIGN_OR_RETURN(more, Refill());
    }
  }
  if (frame && ++frames_out_ > header_->frames) {
    if (header_->frames == 1)
      return Invalid("the DICOM file holds more frames than the 1 it declares");
    surplus_ = pixels_over_ = true;
    return std::nullopt;
  }
  if (!frame && ended_ && frames_out_ < header_->frames) {
    return Invalid("the DICOM file is truncated: it holds ", frames_out_, " of its ",
                   header_->frames, " frames");
  }
  return frame;
}

// Half a header looks like a damaged one, so a failure stands only when more bytes cannot help.
absl::Status FrameSplitter::TryHeader(bool ended) {
  const bool last_try = ended || buffer_.size() >= kMaxMessageBytes;
  if (!last_try && buffer_.size() < retry_header_at_) return absl::OkStatus();
  retry_header_at_ = 2 * buffer_.size();
  absl::StatusOr<Header> header = ParseHeader(buffer_);
  if (!header.ok()) {
    const bool final = last_try || !IsDicom(buffer_);
    return final ? header.status() : absl::OkStatus();
  }
  header_ = *std::move(header);
  surplus_ = header_->surplus_frames;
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

// Some writers give the items' length in place of an end tag.
bool FrameSplitter::AtEndOfItems() const {
  return Unread().starts_with(kEndTag) || item_bytes_ >= header_->pixel_bytes ||
         (ended_ && Unread().empty());
}

absl::StatusOr<std::optional<std::string>> FrameSplitter::NextOfVideo() {
  while (!pixels_over_ && !Unread().empty()) {
    if (left_of_fragment_ > 0) {
      const std::string_view piece = Unread().substr(0, left_of_fragment_);
      left_of_fragment_ -= piece.size();
      read_ += piece.size();
      if (items_seen_ > 1) return std::string(piece);  // The first is the offset table.
    } else if (AtEndOfItems()) {
      pixels_over_ = true;
    } else if (Unread().size() < kItemHeaderBytes) {
      break;
    } else {
      if (!Unread().starts_with(kItemTag)) return Invalid(kNoItems);
      left_of_fragment_ = LittleEndian(Unread().substr(4, 4));
      item_bytes_ += kItemHeaderBytes + left_of_fragment_;
      read_ += kItemHeaderBytes;
      ++items_seen_;
    }
  }
  if (ended_ && left_of_fragment_ > 0) return Invalid("the DICOM file's video is truncated");
  return std::nullopt;
}

absl::StatusOr<std::optional<std::string>> FrameSplitter::NextCompressed() {
  while (!AtEndOfItems()) {
    if (Unread().size() < kItemHeaderBytes) return std::nullopt;
    if (!Unread().starts_with(kItemTag)) return Invalid(kNoItems);
    const size_t length = LittleEndian(Unread().substr(4, 4));
    RETURN_IF_ERROR(CheckFrameSize(length));
    const std::string_view fragment = Unread().substr(kItemHeaderBytes, length);
    if (fragment.size() < length) return std::nullopt;
    if (!fragments_.empty() && StartsFrame(header_->syntax.codec, fragment)) {
      return std::exchange(fragments_, "");
    }
    RETURN_IF_ERROR(CheckFrameSize(fragments_.size() + length));
    if (++items_seen_ > 1) fragments_.append(fragment);  // The first is the offset table.
    item_bytes_ += kItemHeaderBytes + length;
    read_ += kItemHeaderBytes + length;
  }
  pixels_over_ = true;
  if (fragments_.empty()) return std::nullopt;
  return std::move(fragments_);
}

absl::StatusOr<Header> ReadHeader(const std::filesystem::path& file) {
  std::ifstream input(file, std::ios::binary);
  if (!input) return absl::ErrnoToStatus(errno, file.string());
  FrameSplitter splitter;
  for (std::string chunk(64 << 10, '\0'); !splitter.has_header();) {
    splitter.Append(
        {chunk.data(), static_cast<size_t>(input.read(chunk.data(), std::ssize(chunk)).gcount())});
    if (!input) splitter.End();
    RETURN_IF_ERROR(splitter.FindHeader());
  }
  return splitter.header();
}

}  // namespace sonofold::dicom
