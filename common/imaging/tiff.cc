#include "common/imaging/tiff.h"

#include <tiffio.h>

#include <memory>
#include <opencv2/imgcodecs.hpp>
#include <spanstream>
#include <tiffio.hxx>
#include <vector>

#include "common/base/status.h"
#include "common/imaging/codec.h"

namespace sonofold {
namespace {

constexpr const char* kDamaged = "the TIFF is truncated or damaged";

class Tiff {
 public:
  explicit Tiff(std::string_view file)
      : stream_(file), tiff_(TIFFStreamOpen("image", &stream_), TIFFClose) {}

  TIFF* get() const { return tiff_.get(); }

  // `Field` must be the type in which the library keeps that tag.
  template <typename Field>
  int64_t Get(uint32_t tag, Field absent) const {
    TIFFGetField(get(), tag, &absent);
    return absent;
  }
  int Short(uint32_t tag, uint16_t absent) const { return static_cast<int>(Get(tag, absent)); }

 private:
  std::ispanstream stream_;
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_;
};

// OpenCV reads planes of over 8 bits as if they were interleaved.
absl::StatusOr<cv::Mat> DecodePlanes(const Tiff& tiff) {
  const int samples = tiff.Short(TIFFTAG_SAMPLESPERPIXEL, 1);
  if (TIFFIsTiled(tiff.get()) != 0 || tiff.Short(TIFFTAG_BITSPERSAMPLE, 1) != 16 || samples < 3 ||
      tiff.Short(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT) != SAMPLEFORMAT_UINT) {
    return Invalid(
        "the TIFF's colours are in separate planes, which must be untiled and of 16 bits");
  }
  cv::Mat_<cv::Vec3w> bgr(static_cast<int>(tiff.Get(TIFFTAG_IMAGELENGTH, 0U)),
                          static_cast<int>(tiff.Get(TIFFTAG_IMAGEWIDTH, 0U)));
  std::vector<uint16_t> row(bgr.cols);
  for (int plane = 0; plane < 3; ++plane) {
    for (int y = 0; y < bgr.rows; ++y) {
      if (TIFFReadScanline(tiff.get(), row.data(), y, plane) < 0) return Invalid(kDamaged);
      for (int x = 0; x < bgr.cols; ++x) bgr(y, x)[2 - plane] = row[x];
    }
  }
  return bgr;
}

}  // namespace

absl::StatusOr<ImageHeader> ReadTiffHeader(std::string_view file) {
  const Tiff tiff(file);
  if (tiff.get() == nullptr) return Invalid(kDamaged);
  const int64_t tile_width = tiff.Get(TIFFTAG_TILEWIDTH, 1U);
  const int64_t tile_height = tiff.Get(TIFFTAG_TILELENGTH, 1U);
  RETURN_IF_ERROR(About("a tile", CheckImageSize(tile_width, tile_height)));
  const int samples = tiff.Short(TIFFTAG_SAMPLESPERPIXEL, 1);
  const int sample_bytes = (tiff.Short(TIFFTAG_BITSPERSAMPLE, 1) + 7) / 8;
  // A strip may be the whole image, and passes through RGBA.
  ASSIGN_OR_RETURN(
      ImageHeader header,
      MakeImageHeader(ImageFormat::kTiff, tiff.Get(TIFFTAG_IMAGEWIDTH, 0U),
                      tiff.Get(TIFFTAG_IMAGELENGTH, 0U), 2 * samples * sample_bytes + 4));
  header.decoding_bytes += tile_width * tile_height * (samples * sample_bytes + 4);
  while (TIFFReadDirectory(tiff.get()) != 0) {
    const bool thumbnail = (tiff.Get(TIFFTAG_SUBFILETYPE, 0U) & FILETYPE_REDUCEDIMAGE) != 0;
    if (!thumbnail) return Invalid("the TIFF has several pages; send one frame");
  }
  return header;
}

absl::StatusOr<cv::Mat> DecodeTiff(std::string_view file) {
  const Tiff tiff(file);
  const bool deep = tiff.Short(TIFFTAG_BITSPERSAMPLE, 1) > 8;
  if (deep && tiff.Short(TIFFTAG_SAMPLESPERPIXEL, 1) > 1 &&
      tiff.Short(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_SEPARATE) {
    return DecodePlanes(tiff);
  }
  cv::Mat image = cv::imdecode(cv::_InputArray(file.data(), static_cast<int>(file.size())),
                               cv::IMREAD_UNCHANGED);
  if (image.empty()) return Invalid(kDamaged);
  // OpenCV turns only 8 bits the right way round.
  if (deep && tiff.Short(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK) == PHOTOMETRIC_MINISWHITE) {
    return cv::Mat(~ToEightBits(image));
  }
  return image;
}

}  // namespace sonofold
