// MP4, QuickTime, AVI, Matroska and MPEG streams, through the ffmpeg program.

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace sonofold {

// From a file's first 512 bytes.
bool IsVideo(std::string_view start);

// Takes a whole video, since its index may come last, and then gives a frame at a time. The decoder
// is a process of its own, which ends with this object.
class VideoDecoder {
 public:
  // Without `square_pixels`, frames keep the size at which they are coded.
  explicit VideoDecoder(bool square_pixels);
  ~VideoDecoder();
  VideoDecoder(const VideoDecoder&) = delete;
  VideoDecoder& operator=(const VideoDecoder&) = delete;

  absl::Status Append(std::string_view bytes);

  // After the last bytes. Returns how many frames the container lists.
  absl::StatusOr<int> Probe();

  // After that: the next frame as a BMP file, or nothing after the last. It blocks.
  absl::StatusOr<std::optional<std::string>> Next();

  // Once it is probed, with what the decoder will take.
  size_t held_bytes() const { return file_bytes_ + decoder_bytes_; }

 private:
  class Process;

  const bool square_pixels_;
  const int file_;  // In memory, so that no patient's video is left on a disk.
  size_t file_bytes_ = 0;
  size_t decoder_bytes_ = 0;
  std::unique_ptr<Process> decoder_;
};

}  // namespace sonofold
