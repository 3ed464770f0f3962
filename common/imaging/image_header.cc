#include "common/imaging/image_header.h"

#include <jxl/decode_cxx.h>
#include <tiffio.h>
#include <webp/decode.h>

#include <cstdlib>
#include <mutex>
#include <opencv2/core/utils/logger.hpp>
#include <utility>

#include "common/base/bytes.h"
#include "common/base/status.h"
#include "common/imaging/jpeg.h"
#include "common/imaging/limits.h"
#include "common/imaging/tiff.h"

namespace sonofold {
namespace {

using std::string_view_literals::operator""sv;

absl::StatusOr<ImageHeader> ReadPng(std::string_view file) {
  if (file.size() < 26 || file.substr(12, 4) != "IHDR") {
    return Invalid("the PNG's header is truncated or damaged");
  }
  const int pixel_bytes = (file[25] == 0 ? 1 : 4) * (file[24] == 16 ? 2 : 1);  // Type 0 is grey.
  ASSIGN_OR_RETURN(const ImageHeader header,
                   MakeImageHeader(ImageFormat::kPng, BigEndian(file.substr(16, 4)),
                                   BigEndian(file.substr(20, 4)), pixel_bytes));
  // Each chunk is a length, a type, the data and a checksum.
  for (size_t at = 8; at + 12 <= file.size(); at += size_t{12} + BigEndian(file.substr(at, 4))) {
    const std::string_view type = file.substr(at + 4, 4);
    if (type == "acTL") return Invalid("the PNG is an animation; send one frame");
    if (type == "IEND") return header;
  }
  return Invalid("the PNG is truncated");
}

absl::StatusOr<ImageHeader> ReadJpeg(std::string_view file) {
  ASSIGN_OR_RETURN(const JpegHeader jpeg, ReadJpegHeader(file));
  // One of several scans keeps every coefficient. Turning it by its EXIF makes a copy.
  return MakeImageHeader(ImageFormat::kJpeg, jpeg.size.width, jpeg.size.height,
                         jpeg.components * (jpeg.progressive ? 3 : 2));
}

absl::StatusOr<ImageHeader> ReadBmp(std::string_view file) {
  if (file.size() < 26) return Invalid("the BMP is truncated");
  const auto field = [&](size_t at, size_t size) -> int64_t {
    return static_cast<int32_t>(LittleEndian(file.substr(at, size)));
  };
  const size_t bytes = field(14, 4) == 12 ? 2 : 4;  // OS/2's header has shorter fields.
  // The height is negative when it is stored top down.
  return MakeImageHeader(ImageFormat::kBmp, field(18, bytes), std::abs(field(18 + bytes, bytes)),
                         4);
}

absl::StatusOr<ImageHeader> ReadWebP(std::string_view file) {
  WebPBitstreamFeatures features;
  if (WebPGetFeatures(Unsigned(file), file.size(), &features) != VP8_STATUS_OK) {
    return Invalid("the WebP is truncated or damaged");
  }
  if (features.has_animation != 0) return Invalid("the WebP is an animation; send one frame");
  return MakeImageHeader(ImageFormat::kWebP, features.width, features.height, 12);
}

absl::StatusOr<ImageHeader> ReadJpegXl(std::string_view file) {
  const JxlDecoderPtr decoder = JxlDecoderMake(nullptr);
  JxlDecoderSubscribeEvents(decoder.get(), JXL_DEC_BASIC_INFO);
  JxlDecoderSetInput(decoder.get(), Unsigned(file), file.size());
  JxlBasicInfo info;
  if (JxlDecoderProcessInput(decoder.get()) != JXL_DEC_BASIC_INFO ||
      JxlDecoderGetBasicInfo(decoder.get(), &info) != JXL_DEC_SUCCESS) {
    return Invalid("the JPEG XL is truncated or damaged");
  }
  if (info.have_animation != 0) return Invalid("the JPEG XL is an animation; send one frame");
  const auto channels = static_cast<int>(3 + info.num_extra_channels);  // Each is kept as floats.
  return MakeImageHeader(ImageFormat::kJpegXl, info.xsize, info.ysize, 10 * channels);
}

// They would print their complaints, and with them text from the file.
void SilenceDecoders() {
  TIFFSetWarningHandler(nullptr);
  TIFFSetErrorHandler(nullptr);
  cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
}

}  // namespace

std::optional<ImageFormat> FormatOf(std::string_view start) {
  if (start.starts_with("\x89PNG\r\n\x1A\n")) return ImageFormat::kPng;
  if (start.starts_with("\xFF\xD8\xFF")) return ImageFormat::kJpeg;
  if (start.starts_with("BM")) return ImageFormat::kBmp;
  if (start.starts_with("II*\0"sv) || start.starts_with("MM\0*"sv)) return ImageFormat::kTiff;
  if (start.starts_with("RIFF") && start.find("WEBP") == 8) return ImageFormat::kWebP;
  if (start.starts_with("\xFF\x0A") || start.starts_with("\0\0\0\x0CJXL "sv)) {
    return ImageFormat::kJpegXl;
  }
  return std::nullopt;
}

absl::Status CheckImageSize(int64_t width, int64_t height) {
  if (width < 1 || height < 1) return Invalid("the header is damaged: it declares no pixels");
  if (width <= kMaxImageSide && height <= kMaxImageSide) return absl::OkStatus();
  return Invalid(width, " x ", height, " pixels is over the limit of ", kMaxImageSide, " a side");
}

absl::StatusOr<ImageHeader> MakeImageHeader(ImageFormat format, int64_t width, int64_t height,
                                            int pixel_bytes) {
  RETURN_IF_ERROR(CheckImageSize(width, height));
  return ImageHeader{format, cv::Size(static_cast<int>(width), static_cast<int>(height)),
                     static_cast<size_t>(width * height * pixel_bytes)};
}

absl::StatusOr<ImageHeader> ReadImageHeader(std::string_view file) {
  static std::once_flag once;
  std::call_once(once, SilenceDecoders);
  if (file.empty()) return Invalid("the file is empty");
  const std::optional<ImageFormat> format = FormatOf(file.substr(0, 16));
  if (!format) {
    return Invalid(
        "not an image in a supported format: DICOM, PNG, JPEG, BMP, TIFF, WebP, JPEG XL, MP4 or "
        "AVI");
  }
  switch (*format) {
    case ImageFormat::kPng:
      return ReadPng(file);
    case ImageFormat::kJpeg:
      return ReadJpeg(file);
    case ImageFormat::kBmp:
      return ReadBmp(file);
    case ImageFormat::kTiff:
      return ReadTiffHeader(file);
    case ImageFormat::kWebP:
      return ReadWebP(file);
    case ImageFormat::kJpegXl:
      return ReadJpegXl(file);
  }
  std::unreachable();
}

}  // namespace sonofold
