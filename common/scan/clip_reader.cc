#include "common/scan/clip_reader.h"

#include <utility>

#include "common/base/files.h"
#include "common/base/status.h"

namespace sonofold {
namespace {

constexpr size_t kTellingBytes = 512;

bool IsBareVideo(std::string_view start) { return !dicom::IsDicom(start) && IsVideo(start); }

}  // namespace

bool IsClip(const std::filesystem::path& file) {
  if (IsBareVideo(ReadFileStart(file, kTellingBytes).value_or(""))) return true;
  const absl::StatusOr<dicom::Header> header = dicom::ReadHeader(file);
  return header.ok() && header->frames > 1;
}

absl::Status ClipReader::Append(std::string_view bytes) {
  if (!told_) {
    if (start_.append(bytes).size() < kTellingBytes) return absl::OkStatus();
    told_ = true;
    if (IsBareVideo(start_)) video_ = std::make_unique<VideoDecoder>(/*square_pixels=*/true);
    return Append(std::exchange(start_, {}));
  }
  if (video_ != nullptr && !splitter_.has_header()) return video_->Append(bytes);
  splitter_.Append(bytes);
  return absl::OkStatus();
}

void ClipReader::End() {
  splitter_.Append(std::exchange(start_, {}));
  splitter_.End();
  ended_ = true;
}

absl::StatusOr<std::optional<std::string>> ClipReader::Next() {
  if (video_ != nullptr && !splitter_.has_header()) return NextOfVideo();
  for (;;) {
    ASSIGN_OR_RETURN(std::optional<std::string> piece, splitter_.Next());
    if (!splitter_.has_header() || splitter_.header().syntax.codec != dicom::Codec::kVideo) {
      return piece;
    }
    if (video_ == nullptr) video_ = std::make_unique<VideoDecoder>(/*square_pixels=*/false);
    if (!piece) return NextOfVideo();
    RETURN_IF_ERROR(video_->Append(*piece));
  }
}

absl::StatusOr<std::optional<std::string>> ClipReader::NextFrom(std::istream& file) {
  for (;;) {
    ASSIGN_OR_RETURN(std::optional<std::string> frame, Next());
    if (frame || ended_) return frame;
    std::string chunk(1 << 20, '\0');
    chunk.resize(file.read(chunk.data(), std::ssize(chunk)).gcount());
    RETURN_IF_ERROR(Append(chunk));
    if (!file) End();
  }
}

absl::StatusOr<std::optional<std::string>> ClipReader::NextOfVideo() {
  if (!ended_ || decoded_ > frame_count()) return std::nullopt;
  if (listed_ == 0) {
    ASSIGN_OR_RETURN(listed_, video_->Probe());
  }
  ASSIGN_OR_RETURN(std::optional<std::string> frame, video_->Next());
  if (frame) return ++decoded_ > frame_count() ? std::nullopt : std::move(frame);
  // A container may list frames that an edit has cut, but DICOM declares those that show.
  if (decoded_ > 0 && !splitter_.has_header()) listed_ = decoded_;
  if (decoded_ == frame_count()) return std::nullopt;
  return Invalid("the video is truncated: it holds ", decoded_, " of its ", frame_count(),
                 " frames");
}

std::string ClipReader::WhyFramesAreLeftOut() const {
  if (!splitter_.has_surplus() && decoded_ <= frame_count()) return "";
  return absl::StrCat("the file holds more frames than the ", frame_count(),
                      " that it declares, and the rest were not analysed");
}

size_t ClipReader::held_bytes() const {
  return splitter_.held_bytes() + (video_ == nullptr ? 0 : video_->held_bytes());
}

}  // namespace sonofold
