#include "common/dicom/samples.h"

#include <opencv2/imgproc.hpp>
#include <vector>

#include "common/base/status.h"
#include "common/dicom/jpeg2000.h"
#include "common/dicom/toolkit.h"
#include "common/imaging/codec.h"
#include "common/imaging/image_header.h"
#include "dcmtk/dcmdata/dccodec.h"
#include "dcmtk/dcmdata/dcpixseq.h"
#include "dcmtk/dcmdata/dcpxitem.h"

namespace sonofold::dicom {
namespace {

using std::string_view_literals::operator""sv;

constexpr size_t kRleHeaderBytes = 64;
constexpr size_t kMaxRleRatio = 64;

// `bytes` holds a whole frame, laid out as the header says.
cv::Mat Interleave(const Header& header, const void* bytes) {
  const int depth = header.sample_bytes == 1 ? CV_8U : CV_16U;
  const auto view = [&](int rows, int channels) {
    return cv::Mat(rows, header.size.width, CV_MAKETYPE(depth, channels), const_cast<void*>(bytes));
  };
  const int rows = header.size.height;
  cv::Mat pixels;
  if (header.half_chroma) {  // Y Y Cb Cr becomes Y Cb Cr Y Cb Cr.
    const cv::Mat pairs = view(rows, 2).reshape(4);
    pixels.create(pairs.size(), CV_MAKETYPE(depth, 6));
    cv::mixChannels(pairs, pixels, {0, 0, 2, 1, 3, 2, 1, 3, 2, 4, 3, 5});
    return pixels.reshape(3);
  }
  if (header.samples == 1 || Integer(*header.attributes, DCM_PlanarConfiguration) == 0) {
    return view(rows, header.samples).clone();
  }
  const cv::Mat planes = view(3 * rows, 1);
  cv::merge(std::vector{planes.rowRange(0, rows), planes.rowRange(rows, 2 * rows),
                        planes.rowRange(2 * rows, 3 * rows)},
            pixels);
  return pixels;
}

absl::StatusOr<Samples> DecodeWithToolkit(const Header& header, std::string_view frame) {
  if (header.syntax.codec == Codec::kRle &&
      frame.size() < kRleHeaderBytes + header.frame_bytes() / kMaxRleRatio) {
    return Invalid("the RLE frame is truncated");
  }
  DcmPixelSequence items(DCM_PixelSequenceTag);
  items.insert(new DcmPixelItem(DCM_PixelItemTag));  // An empty offset table.
  auto* fragment = new DcmPixelItem(DCM_PixelItemTag);
  items.insert(fragment);
  fragment->putUint8Array(reinterpret_cast<const Uint8*>(frame.data()), frame.size());

  const size_t room = header.frame_bytes() + header.frame_bytes() % 2;
  const std::unique_ptr<void, decltype(&std::free)> pixels(std::calloc(room, 1), std::free);
  if (pixels == nullptr) throw std::bad_alloc();
  header.attributes->putAndInsertString(DCM_NumberOfFrames, "1");  // The codecs see one frame.
  Uint32 first_fragment = 1;
  OFString colour_model;
  TakeDamageReport();
  RETURN_IF_ERROR(Check(DcmCodecList::decodeFrame(DcmXfer(header.syntax.uid), nullptr, &items,
                                                  header.attributes.get(), 0, first_fragment,
                                                  pixels.get(), room, colour_model),
                        "the frame is damaged, or not encoded as the standard says"));
  if (TakeDamageReport()) return Invalid("the frame is truncated or damaged");
  return Samples{Interleave(header, pixels.get())};
}

// With libjpeg-turbo, which is several times faster than DCMTK's decoder and reports damage.
absl::StatusOr<Samples> DecodeBaseline(const Header& header, std::string_view frame) {
  ASSIGN_OR_RETURN(const JpegHeader jpeg, ReadJpegHeader(frame));
  if (jpeg.size != header.size) return Invalid("the JPEG frame is not of the declared size");
  std::string marked;
  if (!jpeg.subsampled && Text(*header.attributes, DCM_PhotometricInterpretation) == "RGB") {
    // The library takes unmarked colour for YCbCr. This Adobe marker says RGB, and yields to any
    // marker of the frame's own.
    marked = absl::StrCat(
        "\xFF\xD8\xFF\xEE\0\x0E"
        "Adobe\0\x64\0\0\0\0\0"sv,
        frame.substr(2));
    frame = marked;
  }
  ASSIGN_OR_RETURN(cv::Mat pixels, DecodeJpeg(frame));
  if (pixels.channels() == 3) cv::cvtColor(pixels, pixels, cv::COLOR_BGR2RGB);
  return Samples{pixels, /*made_rgb=*/true};
}

}  // namespace

absl::StatusOr<Samples> DecodeSamples(const Header& header, std::string_view frame) {
  switch (header.syntax.codec) {
    case Codec::kNone:
      if (frame.size() != header.frame_bytes()) return Invalid("the frame is truncated");
      return Samples{Interleave(header, frame.data())};
    case Codec::kJpegBaseline:
      return DecodeBaseline(header, frame);
    case Codec::kJpeg2000:
      return DecodeJpeg2000(frame, header.size);
    default:
      return DecodeWithToolkit(header, frame);
  }
}

}  // namespace sonofold::dicom
