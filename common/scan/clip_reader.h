#pragma once

#include <filesystem>
#include <istream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/dicom/frame_splitter.h"
#include "common/scan/video.h"

namespace sonofold {

// Whether the file is a video, or DICOM of several frames.
bool IsClip(const std::filesystem::path& file);

// Cuts a DICOM file or a video into frames, for ReadClipFrame, as its bytes arrive.
class ClipReader {
 public:
  absl::Status Append(std::string_view bytes);
  void End();

  // The next frame, or nothing if it needs more bytes or all frames are out. It blocks for a video.
  absl::StatusOr<std::optional<std::string>> Next();

  // The same, but it takes what bytes it needs from `file`, and so gives nothing only at the end.
  absl::StatusOr<std::optional<std::string>> NextFrom(std::istream& file);

  // These hold once it has given a frame. A video that is not DICOM has no header.
  const std::string& dicom_header() const { return splitter_.header_bytes(); }
  int frame_count() const { return splitter_.has_header() ? splitter_.header().frames : listed_; }

  // After the last frame: why some were not handed out. Empty if all were.
  std::string WhyFramesAreLeftOut() const;

  size_t held_bytes() const;

 private:
  absl::StatusOr<std::optional<std::string>> NextOfVideo();

  std::string start_;  // Until there is enough to tell the format.
  bool told_ = false;
  bool ended_ = false;
  dicom::FrameSplitter splitter_;
  std::unique_ptr<VideoDecoder> video_;
  int listed_ = 0;  // The video's frames, as its container lists them.
  int decoded_ = 0;
};

}  // namespace sonofold
