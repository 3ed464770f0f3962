#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/dicom/header.h"

namespace sonofold::dicom {

// Cuts a DICOM file into its header and its frames, still encoded, as its bytes arrive. It keeps
// only what it has not handed out, so a clip of any length passes through in little memory.
//
//   splitter.Append(chunk);  // Or, after the last one, End().
//   while (frame = splitter.Next()) Use(splitter.header_bytes(), frame);
class FrameSplitter {
 public:
  void Append(std::string_view bytes);
  void End() { ended_ = true; }

  // The next frame, or nothing if it needs more bytes or all frames are out. After End, fails
  // unless the file held just the frames that it declared.
  absl::StatusOr<std::optional<std::string>> Next();

  // These hold once Next has given a frame.
  const Header& header() const { return *header_; }
  const std::string& header_bytes() const { return header_bytes_; }

 private:
  absl::Status TryHeader();
  absl::StatusOr<std::optional<std::string>> NextUncompressed();
  absl::StatusOr<std::optional<std::string>> NextCompressed();
  absl::Status CheckFrameSize(size_t bytes) const;
  std::string_view Unread() const { return std::string_view(buffer_).substr(read_); }

  std::string buffer_;
  size_t read_ = 0;
  bool ended_ = false;

  size_t retry_header_at_ = kSignatureBytes;
  std::optional<Header> header_;
  std::string header_bytes_;

  int frames_out_ = 0;
  bool pixels_over_ = false;
  bool past_offset_table_ = false;
  std::string fragments_;  // Those of the compressed frame so far.
};

}  // namespace sonofold::dicom
