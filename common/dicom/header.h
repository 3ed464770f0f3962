// All of a DICOM file that comes before its pixels. No failure quotes a patient's attributes.

#pragma once

#include <cstdint>
#include <memory>
#include <opencv2/core/types.hpp>
#include <optional>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"

class DcmDataset;

namespace sonofold::dicom {

// So many of a file's first bytes are enough for IsDicom.
inline constexpr size_t kSignatureBytes = 132;

// Whether `start` begins a DICOM file, or a bare data set as old archives keep them.
bool IsDicom(std::string_view start);

enum class Codec : uint8_t {
  kNone,
  kRle,
  kJpegBaseline,
  kJpegOther,
  kJpegLs,
  kJpeg2000,
  kJpegXl,
  kVideo,  // MPEG-2, H.264 or HEVC.
};

struct TransferSyntax {
  const char* uid;
  Codec codec;
  bool lossy = false;
};

// Those that can be decoded.
std::span<const TransferSyntax> AcceptedTransferSyntaxes();

// Not thread-safe, even to read: DCMTK's lookups move a cursor. Copies share the attributes.
struct Header {
  std::shared_ptr<DcmDataset> attributes;
  size_t bytes = 0;          // From the start of the file to the value of Pixel Data.
  uint32_t pixel_bytes = 0;  // That value's length. Compressed pixels mostly give none.
  TransferSyntax syntax{};
  bool big_endian_words = false;  // The value is stored as 16-bit words, high byte first.

  cv::Size size;
  int frames = 1;
  int samples = 1;              // 1 or 3.
  int sample_bytes = 1;         // 1 or 2.
  bool surplus_frames = false;  // Uncompressed pixels hold more than are declared.
  bool half_chroma = false;     // Uncompressed YBR_FULL_422: two pixels share a colour.

  // Of one frame, uncompressed.
  size_t frame_bytes() const {
    return size_t{1} * size.area() * sample_bytes * (half_chroma ? 2 : samples);
  }
};

// Of any kind of DICOM file, as far as its pixels, or its end if it has none. It may be cut
// short. Nothing is known of the pixels but `syntax` and `pixel_bytes`, which is 0 if there are
// none.
absl::StatusOr<Header> ParseAttributes(std::string_view start);

// Where the data set begins, if the file is deflated from there on. FrameSplitter inflates those.
std::optional<size_t> DeflatedFrom(std::string_view start);

// `start` must reach the value of Pixel Data. Refuses what is not an ultrasound image in an
// accepted encoding and within the limits, naming what it is.
absl::StatusOr<Header> ParseHeader(std::string_view start);

// Whether that refusal was of a sound file that is not ultrasound.
bool IsOtherKind(const absl::Status& refusal);

}  // namespace sonofold::dicom
