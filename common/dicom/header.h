// All of a DICOM file that comes before its pixels. No failure quotes a patient's attributes.

#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <opencv2/core/types.hpp>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"

class DcmDataset;

namespace sonofold::dicom {

// So many of a file's first bytes are enough for IsDicom.
inline constexpr size_t kSignatureBytes = 132;

// Whether `start` begins a DICOM file, or a bare data set as old archives keep them.
bool IsDicom(std::string_view start);

enum class Codec : uint8_t { kNone, kRle, kJpegBaseline, kJpegOther, kJpegLs, kJpeg2000 };

struct TransferSyntax {
  const char* uid;
  Codec codec;
};

// Those that can be decoded.
std::span<const TransferSyntax> AcceptedTransferSyntaxes();

// Not thread-safe, even to read: DCMTK's lookups move a cursor. Copies share the attributes.
struct Header {
  std::shared_ptr<DcmDataset> attributes;
  size_t bytes = 0;          // From the start of the file to the value of Pixel Data.
  uint32_t pixel_bytes = 0;  // That value's length, for Codec::kNone.
  TransferSyntax syntax{};
  bool big_endian_words = false;  // The value is stored as 16-bit words, high byte first.

  cv::Size size;
  int frames = 1;
  int samples = 1;           // 1 or 3.
  int sample_bytes = 1;      // 1 or 2.
  bool half_chroma = false;  // Uncompressed YBR_FULL_422: two pixels share a colour.

  // Of one frame, uncompressed.
  size_t frame_bytes() const {
    return size_t{1} * size.area() * sample_bytes * (half_chroma ? 2 : samples);
  }
};

// `start` must reach the value of Pixel Data. Refuses what is not an ultrasound image in an
// accepted encoding and within the limits, naming what it is.
absl::StatusOr<Header> ParseHeader(std::string_view start);

// Whether that refusal was of a sound file that is not ultrasound.
bool IsOtherKind(const absl::Status& refusal);

// ParseHeader for a file on disk, of which it reads little more than the header.
absl::StatusOr<Header> ReadHeader(const std::filesystem::path& file);

}  // namespace sonofold::dicom
