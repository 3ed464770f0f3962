#include "common/imaging/codec.h"

#include <libexif/exif-data.h>
#include <turbojpeg.h>

#include <bit>
#include <memory>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <vector>

#include "common/base/status.h"
#include "common/imaging/image_header.h"
#include "common/imaging/network_input.h"

namespace sonofold {
namespace {

// A progressive JPEG can be made of thousands of scans, each a pass over the whole image.
constexpr int kMaxJpegScans = 64;

const unsigned char* Bytes(std::string_view file) {
  return reinterpret_cast<const unsigned char*>(file.data());
}

// `exif` is a JPEG file or an EXIF block.
cv::Mat Oriented(cv::Mat image, std::string_view exif) {
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
      exif_data_new_from_data(Bytes(exif), exif.size()), exif_data_unref);
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->size < 2) return image;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
  if (orientation < 1 || orientation > 8) return image;
  // 5 to 8 are 1 to 4, transposed first.
  if (orientation >= 5) image = image.t();
  const int turn = (orientation - 1) % 4;
  if (turn == 1 || turn == 2) cv::flip(image, image, 1);
  if (turn == 2 || turn == 3) cv::flip(image, image, 0);
  return image;
}

absl::StatusOr<cv::Mat> DecodeWithOpenCv(std::string_view file) {
  std::vector<int> kinds;
  std::vector<cv::Mat> metadata;
  cv::Mat image =
      cv::imdecodeWithMetadata(cv::_InputArray(Bytes(file), static_cast<int>(file.size())), kinds,
                               metadata, cv::IMREAD_UNCHANGED);
  if (image.empty()) return Invalid("the image is truncated or damaged");
  if (image.depth() != CV_8U && image.depth() != CV_16U) {
    return Invalid("only unsigned samples of up to 16 bits are supported");
  }
  if (image.channels() == 2) return Invalid("only grey, RGB and RGBA pixels are supported");
  for (size_t i = 0; i < kinds.size(); ++i) {
    if (kinds[i] != cv::IMAGE_METADATA_EXIF) continue;
    const std::string header("Exif\0\0", 6);
    return Oriented(image, header + std::string(metadata[i].ptr<char>(), metadata[i].total()));
  }
  return image;
}

// Grey, BGR or BGRA, of 8 or 16 bits.
absl::StatusOr<cv::Mat> DecodeSamples(std::string_view file, ImageFormat format) {
  if (format != ImageFormat::kJpeg) return DecodeWithOpenCv(file);
  ASSIGN_OR_RETURN(const cv::Mat image, DecodeJpeg(file));
  return Oriented(image, file);
}

double Brightest(const cv::Mat& image) { return cv::norm(image, cv::NORM_INF); }

cv::Mat Alpha(const cv::Mat& bgra) {
  cv::Mat alpha;
  cv::extractChannel(bgra, alpha, 3);
  return alpha;
}

cv::Mat OverBlack(const cv::Mat& image) {
  if (image.channels() != 4) return image;
  cv::Mat colour;
  cv::cvtColor(image, colour, cv::COLOR_BGRA2BGR);
  cv::Mat alpha = Alpha(image);
  const double opaque = Brightest(alpha);
  if (opaque == 0) return colour;  // A fourth channel that is only padding, as in 32-bit BMP.
  cv::cvtColor(alpha, alpha, cv::COLOR_GRAY2BGR);
  cv::multiply(colour, alpha, colour, 1 / opaque);
  return colour;
}

}  // namespace

absl::StatusOr<cv::Mat> DecodeImage(std::string_view file) {
  ASSIGN_OR_RETURN(const ImageFormat format, CheckImageHeader(file));
  ASSIGN_OR_RETURN(const cv::Mat samples, DecodeSamples(file, format));
  return ToEightBits(OverBlack(samples));
}

// Not through OpenCV, which returns half a JPEG as a success.
absl::StatusOr<cv::Mat> DecodeJpeg(std::string_view file) {
  const std::unique_ptr<void, decltype(&tj3Destroy)> owner(tj3Init(TJINIT_DECOMPRESS), tj3Destroy);
  void* jpeg = owner.get();
  tj3Set(jpeg, TJPARAM_STOPONWARNING, 1);
  tj3Set(jpeg, TJPARAM_SCANLIMIT, kMaxJpegScans);
  if (tj3DecompressHeader(jpeg, Bytes(file), file.size()) == 0) {
    const bool grey = tj3Get(jpeg, TJPARAM_COLORSPACE) == TJCS_GRAY;
    cv::Mat image(tj3Get(jpeg, TJPARAM_JPEGHEIGHT), tj3Get(jpeg, TJPARAM_JPEGWIDTH),
                  grey ? CV_8UC1 : CV_8UC3);
    if (tj3Decompress8(jpeg, Bytes(file), file.size(), image.data, 0,
                       grey ? TJPF_GRAY : TJPF_BGR) == 0) {
      return image;
    }
  }
  return Invalid("the JPEG is truncated or damaged: ", tj3GetErrorStr(jpeg));
}

cv::Mat ToEightBits(const cv::Mat& image) {
  if (image.depth() == CV_8U) return image;
  const unsigned full_scale = std::bit_ceil(static_cast<unsigned>(Brightest(image)) + 1) - 1;
  cv::Mat scaled;
  image.convertTo(scaled, CV_8U, 255.0 / std::max(full_scale, 255U));
  return scaled;
}

absl::StatusOr<cv::Mat> DecodeMaskImage(std::string_view file) {
  ASSIGN_OR_RETURN(const ImageFormat format, CheckImageHeader(file));
  ASSIGN_OR_RETURN(const cv::Mat samples, DecodeSamples(file, format));
  cv::Mat image = OverBlack(samples);
  if (samples.channels() == 4 && Brightest(image) == 0) {
    const cv::Mat alpha = Alpha(samples);  // Perhaps drawn in black on a clear layer.
    if (cv::countNonZero(alpha) < alpha.size().area()) image = alpha;
  }
  // JPEG rings round every edge; in other formats any value is a mark.
  const double background = format == ImageFormat::kJpeg ? Brightest(image) / 2 : 0;
  cv::Mat unmarked;
  cv::inRange(image, cv::Scalar::all(0), cv::Scalar::all(background), unmarked);
  return cv::Mat(~unmarked);
}

absl::Status CheckMaskSize(cv::Size mask, cv::Size image) {
  if (mask == image) return absl::OkStatus();
  return Invalid("the mask is ", mask.width, " x ", mask.height, " pixels, but the image is ",
                 image.width, " x ", image.height);
}

cv::Mat ToGrey(const cv::Mat& image) {
  if (image.channels() == 1) return image;
  cv::Mat grey;
  cv::cvtColor(image, grey, cv::COLOR_BGR2GRAY);
  return grey;
}

std::string EncodePng(const cv::Mat& image) {
  std::vector<unsigned char> png;
  cv::imencode(".png", image, png);
  return {png.begin(), png.end()};
}

std::string EncodePreview(const cv::Mat& image) {
  std::vector<unsigned char> jpeg;
  cv::imencode(".jpg", Resample(image, ShrinkToFit(image.size(), 640)), jpeg,
               {cv::IMWRITE_JPEG_QUALITY, 85});
  return {jpeg.begin(), jpeg.end()};
}

}  // namespace sonofold
