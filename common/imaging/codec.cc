#include "common/imaging/codec.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <vector>

#include "common/base/status.h"
#include "common/imaging/image_header.h"
#include "common/imaging/jpeg.h"
#include "common/imaging/network_input.h"
#include "common/imaging/tiff.h"

namespace sonofold {
namespace {

// `exif` is a JPEG file or an EXIF block.
cv::Mat Oriented(cv::Mat image, std::string_view exif) {
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
      exif_data_new_from_data(Unsigned(exif), exif.size()), exif_data_unref);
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
      cv::imdecodeWithMetadata(cv::_InputArray(Unsigned(file), static_cast<int>(file.size())),
                               kinds, metadata, cv::IMREAD_UNCHANGED);
  if (image.empty()) return Invalid("the image is truncated or damaged");
  for (size_t i = 0; i < kinds.size(); ++i) {
    if (kinds[i] != cv::IMAGE_METADATA_EXIF) continue;
    const std::string header("Exif\0\0", 6);
    return Oriented(image, header + std::string(metadata[i].ptr<char>(), metadata[i].total()));
  }
  return image;
}

absl::StatusOr<cv::Mat> DecodeAs(ImageFormat format, std::string_view file) {
  if (format == ImageFormat::kTiff) return DecodeTiff(file);
  if (format != ImageFormat::kJpeg) return DecodeWithOpenCv(file);
  ASSIGN_OR_RETURN(const cv::Mat image, DecodeJpeg(file));
  return Oriented(image, file);
}

// The result lies in the pixels of `image`, which may be too large to hold twice.
cv::Mat OverBlack(const cv::Mat& image) {
  cv::Mat alpha;
  double opaque = 0;
  for (int y = 0; y < image.rows; ++y) {
    cv::extractChannel(image.row(y), alpha, 3);
    opaque = std::max(opaque, cv::norm(alpha, cv::NORM_INF));
  }
  cv::Mat colour(image.size(), CV_MAKETYPE(image.depth(), 3), image.data, image.step);
  cv::Mat row;
  cv::Mat weights;
  for (int y = 0; y < image.rows; ++y) {
    cv::cvtColor(image.row(y), row, cv::COLOR_BGRA2BGR);
    // With no opacity at all, the fourth channel is only padding, as in 32-bit BMP.
    if (opaque > 0) {
      cv::extractChannel(image.row(y), alpha, 3);
      cv::cvtColor(alpha, weights, cv::COLOR_GRAY2BGR);
      cv::multiply(row, weights, row, 1 / opaque);
    }
    row.copyTo(colour.row(y));
  }
  return colour;
}

}  // namespace

absl::StatusOr<cv::Mat> DecodeSamples(std::string_view file) {
  ASSIGN_OR_RETURN(const ImageHeader header, ReadImageHeader(file));
  ASSIGN_OR_RETURN(cv::Mat image, DecodeAs(header.format, file));
  if (image.channels() == 2) return Invalid("only grey, RGB and RGBA pixels are supported");
  if (image.depth() == CV_8U || image.depth() == CV_16U) return image;
  image.convertTo(image, CV_32F);
  if (!cv::checkRange(image)) return Invalid("some of the image's samples are not finite numbers");
  return image;
}

absl::StatusOr<cv::Mat> DecodeImage(std::string_view file) {
  ASSIGN_OR_RETURN(const cv::Mat samples, DecodeSamples(file));
  if (samples.channels() != 4) return ToEightBits(samples);
  const cv::Mat colour = ToEightBits(OverBlack(samples));
  return colour.data == samples.data ? colour.clone() : colour;
}

cv::Mat ToEightBits(const cv::Mat& image) {
  if (image.depth() == CV_8U) return image;
  double darkest = 0;
  double brightest = 0;
  cv::minMaxIdx(image.reshape(1), &darkest, &brightest);
  const double black = std::min(darkest, 0.0);
  const double span = brightest - black;
  double full_scale = std::max(255.0, std::exp2(std::ceil(std::log2(std::round(span) + 1))) - 1);
  if (image.depth() == CV_32F && span < 128) full_scale = std::max(1.0, span);
  cv::Mat scaled;
  image.convertTo(scaled, CV_8U, 255 / full_scale, -255 * black / full_scale);
  return scaled;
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

std::string EncodePreview(const cv::Mat& image) {
  std::vector<unsigned char> jpeg;
  cv::imencode(".jpg", Resample(image, ShrinkToFit(image.size(), kMaxPreviewSide)), jpeg,
               {cv::IMWRITE_JPEG_QUALITY, 85});
  return {jpeg.begin(), jpeg.end()};
}

}  // namespace sonofold
