#include "common/dicom/jpeg2000.h"

#include <openjpeg.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <opencv2/imgproc.hpp>
#include <vector>

#include "common/base/bytes.h"
#include "common/base/parallel.h"
#include "common/base/status.h"

namespace sonofold::dicom {
namespace {

constexpr uint32_t kMinTileSide = 32;

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// OpenJPEG allocates for every tile and component as it reads the SIZ marker, so that comes first.
absl::Status CheckSizeMarker(std::string_view codestream, cv::Size size) {
  if (codestream.size() < 42) return Invalid("the JPEG 2000 frame is truncated or damaged");
  const auto field = [&](size_t at) -> int64_t { return BigEndian(codestream.substr(at, 4)); };
  if (field(8) - field(16) != size.width || field(12) - field(20) != size.height) {
    return Invalid("the JPEG 2000 frame is not of the declared size");
  }
  const uint32_t components = BigEndian(codestream.substr(40, 2));
  if (components != 1 && components != 3) {
    return Invalid("the JPEG 2000 frame has ", components, " components, not 1 or 3");
  }
  if (field(24) < std::min<int64_t>(kMinTileSide, size.width) ||
      field(28) < std::min<int64_t>(kMinTileSide, size.height)) {
    return Invalid("the JPEG 2000 frame's tiles are under ", kMinTileSide, " pixels a side");
  }
  return absl::OkStatus();
}

// Consumes `rest`, which must outlive it.
Owned<opj_stream_t> StreamOver(std::string_view& rest) {
  Owned<opj_stream_t> stream(opj_stream_create(OPJ_J2K_STREAM_CHUNK_SIZE, /*p_is_input=*/OPJ_TRUE),
                             opj_stream_destroy);
  opj_stream_set_user_data(stream.get(), &rest, nullptr);
  opj_stream_set_user_data_length(stream.get(), rest.size());
  opj_stream_set_read_function(stream.get(), [](void* into, OPJ_SIZE_T wanted, void* source) {
    auto& bytes = *static_cast<std::string_view*>(source);
    if (bytes.empty()) return static_cast<OPJ_SIZE_T>(-1);
    const size_t count = bytes.copy(static_cast<char*>(into), wanted);
    bytes.remove_prefix(count);
    return count;
  });
  opj_stream_set_skip_function(stream.get(), [](OPJ_OFF_T count, void* source) -> OPJ_OFF_T {
    auto& bytes = *static_cast<std::string_view*>(source);
    if (count < 0 || count > std::ssize(bytes)) return -1;
    bytes.remove_prefix(count);
    return count;
  });
  return stream;
}

absl::StatusOr<cv::Mat> InterleaveComponents(const opj_image_t& image, cv::Size size) {
  const int depth = image.comps[0].prec > 8 ? CV_16U : CV_8U;
  std::vector<cv::Mat> planes;
  for (const opj_image_comp_t& component : std::span(image.comps, image.numcomps)) {
    if (component.data == nullptr || component.w == 0 || component.h == 0 || component.prec > 16) {
      return Invalid("the JPEG 2000 frame is damaged, or has over 16 bits a sample");
    }
    const cv::Mat wide(static_cast<int>(component.h), static_cast<int>(component.w), CV_32S,
                       component.data);
    cv::Mat plane;  // A signed sample keeps its two's complement, as in an uncompressed file.
    cv::Mat(wide & (depth == CV_8U ? 0xFF : 0xFFFF)).convertTo(plane, depth);
    cv::resize(plane, planes.emplace_back(), size);  // Colour may be subsampled.
  }
  cv::Mat pixels;
  cv::merge(planes, pixels);
  return pixels;
}

}  // namespace

absl::StatusOr<Samples> DecodeJpeg2000(std::string_view frame, cv::Size size) {
  frame.remove_prefix(std::min(frame.find("\xFF\x4F\xFF\x51"), frame.size()));
  RETURN_IF_ERROR(CheckSizeMarker(frame, size));

  const Owned<opj_codec_t> codec(opj_create_decompress(OPJ_CODEC_J2K), opj_destroy_codec);
  opj_dparameters_t settings;
  opj_set_default_decoder_parameters(&settings);
  opj_setup_decoder(codec.get(), &settings);
  opj_decoder_set_strict_mode(codec.get(), OPJ_TRUE);
  static const int kThreads = std::min(UsableCores(), 4);  // It takes longer than all the networks.
  opj_codec_set_threads(codec.get(), kThreads);
  const Owned<opj_stream_t> stream = StreamOver(frame);
  opj_image_t* read = nullptr;
  const bool has_header = opj_read_header(stream.get(), codec.get(), &read) != 0;
  const Owned<opj_image_t> image(read, opj_image_destroy);
  if (!has_header) return Invalid("the JPEG 2000 frame's header is damaged");

  opj_codestream_info_v2_t* info = opj_get_cstr_info(codec.get());
  Samples samples{.made_rgb = info != nullptr && info->m_default_tile_info.mct != 0};
  opj_destroy_cstr_info(&info);
  if (opj_decode(codec.get(), stream.get(), image.get()) == 0) {
    return Invalid("the JPEG 2000 frame is truncated or damaged");
  }
  ASSIGN_OR_RETURN(samples.values, InterleaveComponents(*image, size));
  return samples;
}

}  // namespace sonofold::dicom
