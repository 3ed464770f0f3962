#include "common/imaging/image_header.h"

#include <tiffio.h>
#include <turbojpeg.h>

#include <cstdlib>
#include <memory>
#include <mutex>
#include <opencv2/core/utils/logger.hpp>
#include <sstream>
#include <tiffio.hxx>

#include "common/base/bytes.h"
#include "common/base/status.h"
#include "common/imaging/limits.h"

namespace sonofold {
namespace {

using std::string_view_literals::operator""sv;

absl::Status CheckPng(std::string_view file) {
  if (file.size() < 24 || file.substr(12, 4) != "IHDR") {
    return Invalid("the PNG's header is truncated or damaged");
  }
  RETURN_IF_ERROR(CheckImageSize(BigEndian(file.substr(16, 4)), BigEndian(file.substr(20, 4))));
  // Each chunk is a length, a type, the data and a checksum.
  for (size_t at = 8; at + 12 <= file.size(); at += size_t{12} + BigEndian(file.substr(at, 4))) {
    const std::string_view type = file.substr(at + 4, 4);
    if (type == "acTL") return Invalid("the PNG is an animation; send one frame");
    if (type == "IEND") return absl::OkStatus();
  }
  return Invalid("the PNG is truncated");
}

absl::Status CheckBmp(std::string_view file) {
  if (file.size() < 26) return Invalid("the BMP is truncated");
  const auto field = [&](size_t at, size_t size) -> int64_t {
    return static_cast<int32_t>(LittleEndian(file.substr(at, size)));
  };
  if (field(14, 4) == 12) return CheckImageSize(field(18, 2), field(20, 2));  // The OS/2 header.
  return CheckImageSize(field(18, 4), std::abs(field(22, 4)));  // Negative when stored top down.
}

absl::Status CheckTiff(std::string_view file) {
  std::istringstream stream{std::string(file)};
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff(TIFFStreamOpen("image", &stream),
                                                         TIFFClose);
  if (tiff == nullptr) return Invalid("the TIFF is truncated or damaged");
  const auto field = [&](uint32_t tag, uint32_t absent) {
    TIFFGetField(tiff.get(), tag, &absent);
    return absent;
  };
  RETURN_IF_ERROR(CheckImageSize(field(TIFFTAG_IMAGEWIDTH, 0), field(TIFFTAG_IMAGELENGTH, 0)));
  RETURN_IF_ERROR(
      About("a tile", CheckImageSize(field(TIFFTAG_TILEWIDTH, 1), field(TIFFTAG_TILELENGTH, 1))));
  while (TIFFReadDirectory(tiff.get()) != 0) {
    const bool thumbnail = (field(TIFFTAG_SUBFILETYPE, 0) & FILETYPE_REDUCEDIMAGE) != 0;
    if (!thumbnail) return Invalid("the TIFF has several pages; send one frame");
  }
  return absl::OkStatus();
}

// They would print their complaints, and with them text from the file.
void SilenceDecoders() {
  TIFFSetWarningHandler(nullptr);
  TIFFSetErrorHandler(nullptr);
  cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
}

absl::StatusOr<ImageFormat> As(ImageFormat format, const absl::Status& check) {
  if (!check.ok()) return check;
  return format;
}

}  // namespace

absl::Status CheckImageSize(int64_t width, int64_t height) {
  if (width < 1 || height < 1) return Invalid("the header is damaged: it declares no pixels");
  if (width <= kMaxImageSide && height <= kMaxImageSide) return absl::OkStatus();
  return Invalid(width, " x ", height, " pixels is over the limit of ", kMaxImageSide, " a side");
}

absl::StatusOr<JpegHeader> ReadJpegHeader(std::string_view file) {
  const std::unique_ptr<void, decltype(&tj3Destroy)> jpeg(tj3Init(TJINIT_DECOMPRESS), tj3Destroy);
  if (tj3DecompressHeader(jpeg.get(), reinterpret_cast<const unsigned char*>(file.data()),
                          file.size()) != 0) {
    return Invalid("the JPEG is truncated or damaged: ", tj3GetErrorStr(jpeg.get()));
  }
  const JpegHeader header{
      {tj3Get(jpeg.get(), TJPARAM_JPEGWIDTH), tj3Get(jpeg.get(), TJPARAM_JPEGHEIGHT)},
      tj3Get(jpeg.get(), TJPARAM_SUBSAMP) != TJSAMP_444};
  RETURN_IF_ERROR(CheckImageSize(header.size.width, header.size.height));
  return header;
}

absl::StatusOr<ImageFormat> CheckImageHeader(std::string_view file) {
  static std::once_flag once;
  std::call_once(once, SilenceDecoders);
  if (file.empty()) return Invalid("the file is empty");
  if (file.starts_with("\x89PNG\r\n\x1A\n")) return As(ImageFormat::kPng, CheckPng(file));
  if (file.starts_with("\xFF\xD8\xFF")) {
    return As(ImageFormat::kJpeg, ReadJpegHeader(file).status());
  }
  if (file.starts_with("BM")) return As(ImageFormat::kBmp, CheckBmp(file));
  if (file.starts_with("II*\0"sv) || file.starts_with("MM\0*"sv)) {
    return As(ImageFormat::kTiff, CheckTiff(file));
  }
  return Invalid("not an image in a supported format: DICOM, PNG, JPEG, BMP or TIFF");
}

}  // namespace sonofold
