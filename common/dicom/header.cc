#include "common/dicom/header.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "common/base/bytes.h"
#include "common/base/status.h"
#include "common/dicom/guarded_stream.h"
#include "common/dicom/toolkit.h"
#include "common/imaging/image_header.h"
#include "common/imaging/limits.h"
#include "dcmtk/dcmdata/dcfilefo.h"
#include "dcmtk/dcmdata/dcmetinf.h"

namespace sonofold::dicom {
namespace {

using std::string_view_literals::operator""sv;

// In the order of preference: what loses nothing comes first.
constexpr auto kSyntaxes = std::to_array<TransferSyntax>({
    {UID_LittleEndianExplicitTransferSyntax, Codec::kNone},
    {UID_LittleEndianImplicitTransferSyntax, Codec::kNone},
    {UID_BigEndianExplicitTransferSyntax, Codec::kNone},
    {UID_DeflatedExplicitVRLittleEndianTransferSyntax, Codec::kNone},
    {UID_RLELosslessTransferSyntax, Codec::kRle},
    {UID_JPEGProcess14SV1TransferSyntax, Codec::kJpegOther},
    {UID_JPEGProcess14TransferSyntax, Codec::kJpegOther},
    {UID_JPEGLSLosslessTransferSyntax, Codec::kJpegLs},
    {UID_JPEG2000LosslessOnlyTransferSyntax, Codec::kJpeg2000},
    {UID_HighThroughputJPEG2000ImageCompressionLosslessOnlyTransferSyntax, Codec::kJpeg2000},
    {UID_HighThroughputJPEG2000RPCLImageCompressionLosslessOnlyTransferSyntax, Codec::kJpeg2000},
    {UID_JPEGXLLosslessTransferSyntax, Codec::kJpegXl},
    {UID_JPEGProcess1TransferSyntax, Codec::kJpegBaseline, true},
    {UID_JPEGProcess2_4TransferSyntax, Codec::kJpegOther, true},
    {UID_JPEGLSLossyTransferSyntax, Codec::kJpegLs, true},
    {UID_JPEG2000TransferSyntax, Codec::kJpeg2000},  // These may be either.
    {UID_HighThroughputJPEG2000ImageCompressionTransferSyntax, Codec::kJpeg2000},
    {UID_JPEGXLTransferSyntax, Codec::kJpegXl},
    {UID_JPEGXLJPEGRecompressionTransferSyntax, Codec::kJpegXl, true},
    {UID_MPEG2MainProfileAtMainLevelTransferSyntax, Codec::kVideo, true},
    {UID_MPEG2MainProfileAtHighLevelTransferSyntax, Codec::kVideo, true},
    {UID_MPEG4HighProfileLevel4_1TransferSyntax, Codec::kVideo, true},
    {UID_MPEG4BDcompatibleHighProfileLevel4_1TransferSyntax, Codec::kVideo, true},
    {UID_MPEG4HighProfileLevel4_2_For2DVideoTransferSyntax, Codec::kVideo, true},
    {UID_HEVCMainProfileLevel5_1TransferSyntax, Codec::kVideo, true},
    {UID_HEVCMain10ProfileLevel5_1TransferSyntax, Codec::kVideo, true},
    {UID_FragmentableMPEG2MainProfileMainLevelTransferSyntax, Codec::kVideo, true},
    {UID_FragmentableMPEG2MainProfileHighLevelTransferSyntax, Codec::kVideo, true},
    {UID_FragmentableMPEG4HighProfileLevel4_1TransferSyntax, Codec::kVideo, true},
    {UID_FragmentableMPEG4BDcompatibleHighProfileLevel4_1TransferSyntax, Codec::kVideo, true},
    {UID_FragmentableMPEG4HighProfileLevel4_2_For2DVideoTransferSyntax, Codec::kVideo, true},
});

constexpr std::array kSopClasses = {UID_UltrasoundImageStorage,
                                    UID_UltrasoundMultiframeImageStorage,
                                    UID_RETIRED_UltrasoundImageStorage,
                                    UID_RETIRED_UltrasoundMultiframeImageStorage,
                                    UID_SecondaryCaptureImageStorage,
                                    UID_MultiframeGrayscaleByteSecondaryCaptureImageStorage,
                                    UID_MultiframeGrayscaleWordSecondaryCaptureImageStorage,
                                    UID_MultiframeTrueColorSecondaryCaptureImageStorage};

constexpr std::string_view kAcceptedKinds =
    "; only 2D ultrasound images and clips, and secondary captures of them, are accepted";

absl::Status CheckKind(DcmFileFormat& file) {
  std::string sop_class = Text(*file.getDataset(), DCM_SOPClassUID);
  if (sop_class.empty()) sop_class = Text(*file.getMetaInfo(), DCM_MediaStorageSOPClassUID);
  if (!sop_class.empty() && !std::ranges::contains(kSopClasses, sop_class)) {
    return Invalid("the DICOM file is ", dcmFindNameOfUID(sop_class.c_str(), "of a private class"),
                   kAcceptedKinds);
  }
  const std::string modality = Text(*file.getDataset(), DCM_Modality);
  if (modality.empty() || modality == "US" || modality == "OT" || modality == "SC") {
    return absl::OkStatus();
  }
  const bool code = modality.size() <= 3 && std::ranges::all_of(modality, absl::ascii_isupper);
  return Invalid("the DICOM file's modality is ", code ? modality : "not US", kAcceptedKinds);
}

absl::StatusOr<TransferSyntax> FindSyntax(DcmFileFormat& file) {
  std::string uid = Text(*file.getMetaInfo(), DCM_TransferSyntaxUID);
  if (uid.empty()) uid = DcmXfer(file.getDataset()->getOriginalXfer()).getXferID();
  if (uid.empty()) return Invalid("the DICOM file is truncated or damaged");
  const auto found = std::ranges::find(kSyntaxes, uid, &TransferSyntax::uid);
  if (found != kSyntaxes.end()) return *found;
  return Invalid("the DICOM file is encoded as ", DcmXfer(uid.c_str()).getXferName(),
                 "; accepted are uncompressed, RLE, JPEG, JPEG-LS, JPEG 2000, JPEG XL, MPEG-2, "
                 "H.264 and HEVC");
}

// `element` is the tag, VR and length that DCMTK stopped after.
absl::Status LocatePixels(std::string_view element, Header& header) {
  const bool big_endian = element.starts_with("\x7F\xE0\x00\x10"sv);
  if (element.size() < 8 || !(big_endian || element.starts_with("\xE0\x7F\x10\x00"sv))) {
    return Invalid("the DICOM file is truncated or damaged, or holds no pixels");
  }
  const std::string_view length = element.substr(element.size() - 4);
  header.pixel_bytes = big_endian ? BigEndian(length) : LittleEndian(length);
  header.big_endian_words = big_endian && element.substr(4, 2) == "OW";
  if (header.pixel_bytes == DCM_UndefinedLength && header.syntax.codec == Codec::kNone) {
    return Invalid("the DICOM file's pixels are not stored as its transfer syntax says");
  }
  return absl::OkStatus();
}

absl::Status DescribePixels(Header& header) {
  DcmDataset& attributes = *header.attributes;
  header.size = {Integer(attributes, DCM_Columns), Integer(attributes, DCM_Rows)};
  RETURN_IF_ERROR(CheckImageSize(header.size.width, header.size.height));
  header.frames = std::max(1, Integer(attributes, DCM_NumberOfFrames));
  if (header.frames > kMaxClipFrames) {
    return Invalid(header.frames, " frames is over the limit of ", kMaxClipFrames);
  }
  header.samples = Integer(attributes, DCM_SamplesPerPixel, 1);
  const int bits = Integer(attributes, DCM_BitsAllocated);
  if ((header.samples != 1 && header.samples != 3) || (bits != 8 && bits != 16)) {
    return Invalid("a DICOM pixel must be 1 or 3 samples of 8 or 16 bits, not ", header.samples,
                   " of ", bits);
  }
  header.sample_bytes = bits / 8;
  if (header.syntax.codec != Codec::kNone) return absl::OkStatus();

  // A tool that decompresses YBR_FULL_422 often leaves that name on whole pixels.
  header.half_chroma = Text(attributes, DCM_PhotometricInterpretation) == "YBR_FULL_422" &&
                       header.samples == 3 && header.size.width % 2 == 0 &&
                       header.pixel_bytes < header.frames * header.frame_bytes();
  const size_t stored = header.pixel_bytes / header.frame_bytes();
  // Room for twice as many points to a wrong size or depth, and not to a wrong count.
  header.surplus_frames = std::cmp_greater(stored, header.frames) &&
                          std::cmp_less(stored, 2 * header.frames) &&
                          header.pixel_bytes % header.frame_bytes() <= 1;
  if (std::cmp_equal(stored, header.frames) || header.surplus_frames) return absl::OkStatus();
  return Invalid("the DICOM file declares ", header.frames, " frames of ", header.size.width, " x ",
                 header.size.height, " pixels, but has room for ", stored);
}

struct Parsed {
  std::shared_ptr<DcmFileFormat> file = std::make_shared<DcmFileFormat>();
  OFCondition condition;
  size_t bytes = 0;
  std::string_view last_element;  // Its tag, VR and length.
};

absl::StatusOr<Parsed> Parse(std::string_view start) {
  if (!IsDicom(start)) return Invalid("not a DICOM file");
  StartToolkit();
  GuardedStream stream(start);
  Parsed parsed;
  parsed.file->transferInit();
  parsed.condition = parsed.file->readUntilTag(stream, EXS_Unknown, EGL_noChange,
                                               /*maxReadLength=*/start.size(), DCM_PixelData);
  parsed.file->transferEnd();
  if (stream.exhausted()) return Invalid("the DICOM header is too deeply nested or too long");
  parsed.bytes = stream.tell();
  parsed.last_element =
      start.substr(0, parsed.bytes).substr(std::min(stream.last_tag(), parsed.bytes));
  return parsed;
}

}  // namespace

bool IsDicom(std::string_view start) {
  if (start.size() < kSignatureBytes) return false;
  return start.substr(128, 4) == "DICM" || start.starts_with("\x08\x00"sv) ||
         start.starts_with("\x02\x00"sv);
}

std::span<const TransferSyntax> AcceptedTransferSyntaxes() { return kSyntaxes; }

absl::StatusOr<Header> ParseAttributes(std::string_view start) {
  ASSIGN_OR_RETURN(const Parsed parsed, Parse(start));
  Header header{.attributes = {parsed.file, parsed.file->getDataset()}, .bytes = parsed.bytes};
  header.syntax = FindSyntax(*parsed.file).value_or(TransferSyntax{"", Codec::kVideo});
  if (!LocatePixels(parsed.last_element, header).ok()) header.pixel_bytes = 0;
  return header;
}

std::optional<size_t> DeflatedFrom(std::string_view start) {
  constexpr std::string_view kUid = UID_DeflatedExplicitVRLittleEndianTransferSyntax;
  if (!start.substr(0, 4096).contains(kUid)) return std::nullopt;
  StartToolkit();
  GuardedStream stream(start);
  DcmMetaInfo meta;
  meta.transferInit();
  const OFCondition read = meta.read(stream, EXS_Unknown, EGL_noChange, start.size());
  meta.transferEnd();
  if (read.bad() || Text(meta, DCM_TransferSyntaxUID) != kUid) return std::nullopt;
  return stream.tell();
}

absl::StatusOr<Header> ParseHeader(std::string_view start) {
  ASSIGN_OR_RETURN(const Parsed parsed, Parse(start));
  Header header{.attributes = {parsed.file, parsed.file->getDataset()}, .bytes = parsed.bytes};
  RETURN_IF_ERROR(CheckKind(*parsed.file));
  ASSIGN_OR_RETURN(header.syntax, FindSyntax(*parsed.file));
  RETURN_IF_ERROR(Check(parsed.condition, "the DICOM file is truncated or damaged"));
  RETURN_IF_ERROR(LocatePixels(parsed.last_element, header));
  RETURN_IF_ERROR(DescribePixels(header));
  return header;
}

bool IsOtherKind(const absl::Status& refusal) {
  return refusal.message().ends_with(kAcceptedKinds);
}

}  // namespace sonofold::dicom
