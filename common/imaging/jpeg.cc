#include "common/imaging/jpeg.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <opencv2/imgproc.hpp>
#include <span>
#include <stdexcept>

// clang-format off: the second needs the first, and both need <cstdio>.
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "common/base/status.h"
#include "common/imaging/image_header.h"

namespace sonofold {
namespace {

// A progressive JPEG can be made of thousands of scans, each a pass over the whole image.
constexpr int kMaxScans = 64;

struct Damage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The library's state. Its failures are thrown as Damage.
class Decoder {
 public:
  explicit Decoder(std::string_view file) : file_(file) {
    jpeg_.err = jpeg_std_error(&errors_);
    errors_.error_exit = Fail;
    errors_.emit_message = [](j_common_ptr jpeg, int level) {
      if (level < 0 && !static_cast<Decoder*>(jpeg->client_data)->IsHarmless()) Fail(jpeg);
    };
    jpeg_create_decompress(&jpeg_);
    jpeg_.client_data = this;
    progress_.progress_monitor = [](j_common_ptr jpeg) {
      if (static_cast<Decoder*>(jpeg->client_data)->jpeg_.input_scan_number > kMaxScans) {
        throw Damage("it has too many scans");
      }
    };
    jpeg_.progress = &progress_;
  }
  ~Decoder() { jpeg_destroy_decompress(&jpeg_); }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  JpegHeader ReadHeader() {
    jpeg_mem_src(&jpeg_, reinterpret_cast<const uint8_t*>(file_.data()), file_.size());
    jpeg_read_header(&jpeg_, TRUE);
    return {cv::Size(static_cast<int>(jpeg_.image_width), static_cast<int>(jpeg_.image_height)),
            jpeg_.num_components, jpeg_has_multiple_scans(&jpeg_) != 0};
  }

  cv::Mat ReadPixels(JpegColour colour) {
    ChooseColour(colour);
    jpeg_start_decompress(&jpeg_);
    const int bits = jpeg_.data_precision;
    cv::Mat image(static_cast<int>(jpeg_.output_height), static_cast<int>(jpeg_.output_width),
                  CV_MAKETYPE(bits > 8 ? CV_16U : CV_8U, jpeg_.output_components));
    for (int y = 0; y < image.rows; ++y) {
      const auto read =
          [&]<typename Sample>(JDIMENSION (*lines)(j_decompress_ptr, Sample**, JDIMENSION)) {
            auto* row = image.ptr<Sample>(y);
            lines(&jpeg_, &row, 1);
          };
      if (bits <= 8) {
        read(jpeg_read_scanlines);
      } else {
        bits <= 12 ? read(jpeg12_read_scanlines) : read(jpeg16_read_scanlines);
      }
    }
    jpeg_finish_decompress(&jpeg_);
    return image;
  }

 private:
  [[noreturn]] static void Fail(j_common_ptr jpeg) {
    std::array<char, JMSG_LENGTH_MAX> text{};
    jpeg->err->format_message(jpeg, text.data());
    throw Damage(text.data());
  }

  // Of a warning. Missing or corrupt pixels raise warnings of their own.
  bool IsHarmless() const {
    switch (errors_.msg_code) {
      case JWRN_NOT_SEQUENTIAL:
      case JWRN_JFIF_MAJOR:
        return true;
      case JWRN_JPEG_EOF:  // Only the end marker is missing, unless more scans could have come.
        return jpeg_.output_scanline > 0;
      case JWRN_EXTRANEOUS_DATA:
        return jpeg_.input_scan_number == 0 || IsPadding(errors_.msg_parm.i[0]);
      default:
        return false;
    }
  }

  // Of the bytes before the end marker. Unless they are all alike, they are left over from a scan
  // that went astray.
  bool IsPadding(size_t count) const {
    const std::string_view before = file_.substr(0, file_.rfind("\xFF\xD9"));
    return count < before.size() && errors_.msg_parm.i[1] == JPEG_EOI &&
           before.find_first_not_of(before.back(), before.size() - count) == std::string_view::npos;
  }

  void ChooseColour(JpegColour colour) {
    if (colour == JpegColour::kAsStored) {
      jpeg_.out_color_space = jpeg_.jpeg_color_space;
    } else if (jpeg_.num_components == 3) {
      const bool marked = jpeg_.saw_JFIF_marker != 0 || jpeg_.saw_Adobe_marker != 0;
      const bool subsampled = jpeg_.max_h_samp_factor > 1 || jpeg_.max_v_samp_factor > 1;
      if (colour == JpegColour::kBgrUnlessRgb && !marked && !subsampled)
        jpeg_.jpeg_color_space = JCS_RGB;
      jpeg_.out_color_space = JCS_EXT_BGR;
    }
  }

  std::string_view file_;
  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
};

// The inks are stored as what they let through.
cv::Mat CmykToBgr(const cv::Mat4b& inks) {
  cv::Mat3b bgr(inks.size());
  std::ranges::transform(std::span(inks[0], inks.total()), bgr[0], [](const cv::Vec4b& ink) {
    return cv::Vec3b(ink[2], ink[1], ink[0]) * (ink[3] / 255.0);
  });
  return bgr;
}

absl::Status Refusal(const Damage& damage) {
  return Invalid("the JPEG is truncated or damaged: ", damage.what());
}

}  // namespace

absl::StatusOr<JpegHeader> ReadJpegHeader(std::string_view file) try {
  const JpegHeader header = Decoder(file).ReadHeader();
  RETURN_IF_ERROR(CheckImageSize(header.size.width, header.size.height));
  return header;
} catch (const Damage& damage) {
  return Refusal(damage);
}

absl::StatusOr<cv::Mat> DecodeJpeg(std::string_view file, JpegColour colour) try {
  Decoder decoder(file);
  const JpegHeader header = decoder.ReadHeader();
  RETURN_IF_ERROR(CheckImageSize(header.size.width, header.size.height));
  cv::Mat image = decoder.ReadPixels(colour);
  if (image.type() == CV_8UC4) return CmykToBgr(image);
  if (image.channels() == 1 || image.channels() == 3) return image;
  return Invalid("the JPEG has ", image.channels(), " components; it must be grey, RGB or CMYK");
} catch (const Damage& damage) {
  return Refusal(damage);
}

}  // namespace sonofold
