#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/dicom/header.h"
#include "common/dicom/inflater.h"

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
  // unless the file held all the frames that it declared. Of a video it gives the bytes instead, in
  // pieces.
  absl::StatusOr<std::optional<std::string>> Next();

  // Parses the header if it can. Fails if no more bytes could help.
  absl::Status FindHeader();
  bool has_header() const { return header_.has_value(); }

  // Whether a clip has turned out to hold more frames than it declares. They are not handed out.
  bool has_surplus() const { return surplus_; }
  size_t held_bytes() const;

  // These hold once it has a header. A deflated file's header comes inflated.
  const Header& header() const { return *header_; }
  const std::string& header_bytes() const { return header_bytes_; }

 private:
  absl::Status TryHeader(bool ended);
  // Adds to the buffer from the inflater. False if that has nothing more for now.
  absl::StatusOr<bool> Refill();
  absl::StatusOr<std::optional<std::string>> NextOfVideo();
  absl::StatusOr<std::optional<std::string>> NextUncompressed();
  absl::StatusOr<std::optional<std::string>> NextCompressed();
  bool AtEndOfItems() const;
  absl::Status CheckFrameSize(size_t bytes) const;
  std::string_view Unread() const { return std::string_view(buffer_).substr(read_); }

  std::optional<Inflater> inflater_;  // Of a deflated file. It feeds the buffer.
  std::string buffer_;
  size_t read_ = 0;
  bool ended_ = false;

  size_t retry_header_at_ = kSignatureBytes;
  std::optional<Header> header_;
  std::string header_bytes_;

  int frames_out_ = 0;
  bool pixels_over_ = false;
  bool surplus_ = false;
  size_t item_bytes_ = 0;        // Of the compressed pixels so far.
  size_t left_of_fragment_ = 0;  // Of a video.
  int items_seen_ = 0;
  std::string fragments_;  // Those of the compressed frame so far.
};

// The header of a file on disk, of which it reads little more than that.
absl::StatusOr<Header> ReadHeader(const std::filesystem::path& file);

}  // namespace sonofold::dicom
