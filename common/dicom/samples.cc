#include "common/dicom/samples.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>
#include <utility>
#include <vector>

#include "common/base/bytes.h"
#include "common/base/status.h"
#include "common/dicom/jpeg2000.h"
#include "common/dicom/toolkit.h"
#include "common/imaging/codec.h"
#include "common/imaging/image_header.h"
#include "common/imaging/jpeg.h"
#include "dcmtk/dcmdata/dccodec.h"
#include "dcmtk/dcmdata/dcpixseq.h"
#include "dcmtk/dcmdata/dcpxitem.h"
#include "dcmtk/dcmdata/dcrledec.h"

namespace sonofold::dicom {
namespace {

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

// Each byte of each sample is a segment, the high byte first (PS3.5 G.2). DCMTK's codec fills in
// for a short one, and reports success.
absl::StatusOr<Samples> DecodeRle(const Header& header, std::string_view frame) {
  const size_t segments = size_t{1} * header.samples * header.sample_bytes;
  if (frame.size() < kRleHeaderBytes + header.frame_bytes() / kMaxRleRatio) {
    return Invalid("the RLE frame is truncated");
  }
  const auto field = [&](size_t i) -> size_t { return LittleEndian(frame.substr(4 * i, 4)); };
  if (field(0) != segments) return Invalid("the RLE frame is damaged: it lacks a segment");
  cv::Mat bytes(header.size, CV_8UC(static_cast<int>(segments)));
  DcmRLEDecoder decoder(header.size.area());
  for (size_t i = 0; i < segments; ++i) {
    const size_t start = std::min(field(i + 1), frame.size());
    const std::string_view segment =
        frame.substr(start, i + 1 < segments ? field(i + 2) - start : frame.size());
    decoder.clear();
    decoder.decompress(const_cast<char*>(segment.data()), segment.size());
    if (std::cmp_less(decoder.size(), header.size.area())) {
      return Invalid("the RLE frame is truncated or damaged");
    }
    cv::insertChannel(cv::Mat(header.size, CV_8U, decoder.getOutputBuffer()), bytes,
                      static_cast<int>(i ^ (header.sample_bytes - 1)));
  }
  const int depth = header.sample_bytes == 1 ? CV_8U : CV_16U;
  return Samples{cv::Mat(header.size, CV_MAKETYPE(depth, header.samples), bytes.data).clone()};
}

absl::StatusOr<Samples> DecodeJpegLs(const Header& header, std::string_view frame) {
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
  RETURN_IF_ERROR(Check(DcmCodecList::decodeFrame(DcmXfer(header.syntax.uid), nullptr, &items,
                                                  header.attributes.get(), 0, first_fragment,
                                                  pixels.get(), room, colour_model),
                        "the frame is damaged, or not encoded as the standard says"));
  return Samples{Interleave(header, pixels.get())};
}

Samples FromBgr(cv::Mat pixels) {
  if (pixels.channels() > 1) cv::cvtColor(pixels, pixels, cv::COLOR_BGR2RGB);
  return {pixels, /*made_rgb=*/true};
}

absl::StatusOr<Samples> DecodeAnyJpeg(const Header& header, std::string_view frame) {
  ASSIGN_OR_RETURN(const JpegHeader jpeg, ReadJpegHeader(frame));
  if (jpeg.size != header.size) return Invalid("the JPEG frame is not of the declared size");
  if (header.syntax.codec == Codec::kJpegOther) {
    ASSIGN_OR_RETURN(const cv::Mat samples, DecodeJpeg(frame, JpegColour::kAsStored));
    return Samples{samples};
  }
  const bool rgb = Text(*header.attributes, DCM_PhotometricInterpretation) == "RGB";
  ASSIGN_OR_RETURN(const cv::Mat pixels,
                   DecodeJpeg(frame, rgb ? JpegColour::kBgrUnlessRgb : JpegColour::kBgr));
  return FromBgr(pixels);
}

// A frame that is a picture file of its own: JPEG XL, or one that a video's decoder has made.
absl::StatusOr<Samples> DecodePicture(const Header& header, std::string_view frame) {
  ASSIGN_OR_RETURN(const ImageHeader picture, ReadImageHeader(frame));
  // A video may be coded in whole blocks of 16 pixels.
  const cv::Size spare = picture.size - header.size;
  const int most = header.syntax.codec == Codec::kVideo ? 15 : 0;
  if (std::min(spare.width, spare.height) < 0 || std::max(spare.width, spare.height) > most) {
    return Invalid("the frame is not of the declared size");
  }
  ASSIGN_OR_RETURN(const cv::Mat pixels, sonofold::DecodeSamples(frame));
  return FromBgr(
      (pixels.depth() == CV_32F ? ToEightBits(pixels) : pixels)({{}, header.size}).clone());
}

}  // namespace

absl::StatusOr<Samples> DecodeSamples(const Header& header, std::string_view frame) {
  switch (header.syntax.codec) {
    case Codec::kNone:
      if (frame.size() != header.frame_bytes()) return Invalid("the frame is truncated");
      return Samples{Interleave(header, frame.data())};
    case Codec::kRle:
      return DecodeRle(header, frame);
    case Codec::kJpegBaseline:
    case Codec::kJpegOther:
      return DecodeAnyJpeg(header, frame);
    case Codec::kJpegLs:
      return DecodeJpegLs(header, frame);
    case Codec::kJpeg2000:
      return DecodeJpeg2000(frame, header.size);
    case Codec::kJpegXl:
    case Codec::kVideo:
      return DecodePicture(header, frame);
  }
  std::unreachable();
}

size_t DecodingBytes(const Header& header) {
  // JPEG 2000 and JPEG XL work in 32 bits a sample. Any codec's result is then converted.
  int sample_bytes = 3 * header.sample_bytes;
  if (header.syntax.codec == Codec::kJpeg2000) sample_bytes += 8;
  if (header.syntax.codec == Codec::kJpegXl) sample_bytes += 12;
  return size_t{1} * header.size.area() * (header.samples * sample_bytes + 1);
}

}  // namespace sonofold::dicom
