#include "common/dicom/header.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "common/base/bytes.h"
#include "common/base/files.h"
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
constexpr std::array<TransferSyntax, 15> kSyntaxes = {{
    {UID_LittleEndianExplicitTransferSyntax, Codec::kNone},
    {UID_LittleEndianImplicitTransferSyntax, Codec::kNone},
    {UID_BigEndianExplicitTransferSyntax, Codec::kNone},
    {UID_RLELosslessTransferSyntax, Codec::kRle},
    {UID_JPEGProcess14SV1TransferSyntax, Codec::kJpegOther},
    {UID_JPEGProcess14TransferSyntax, Codec::kJpegOther},
    {UID_JPEGLSLosslessTransferSyntax, Codec::kJpegLs},
    {UID_JPEG2000LosslessOnlyTransferSyntax, Codec::kJpeg2000},
    {UID_HighThroughputJPEG2000ImageCompressionLosslessOnlyTransferSyntax, Codec::kJpeg2000},
    {UID_HighThroughputJPEG2000RPCLImageCompressionLosslessOnlyTransferSyntax, Codec::kJpeg2000},
    {UID_JPEGProcess1TransferSyntax, Codec::kJpegBaseline},
    {UID_JPEGProcess2_4TransferSyntax, Codec::kJpegOther},
    {UID_JPEGLSLossyTransferSyntax, Codec::kJpegLs},
    {UID_JPEG2000TransferSyntax, Codec::kJpeg2000},
    {UID_HighThroughputJPEG2000ImageCompressionTransferSyntax, Codec::kJpeg2000},
}};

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
                 "; accepted are uncompressed, RLE, JPEG, JPEG-LS and JPEG 2000");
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
  if ((header.pixel_bytes == DCM_UndefinedLength) == (header.syntax.codec == Codec::kNone)) {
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
  if (std::cmp_equal(stored, header.frames)) return absl::OkStatus();
  return Invalid("the DICOM file declares ", header.frames, " frames of ", header.size.width, " x ",
                 header.size.height, " pixels, but has room for ", stored);
}

}  // namespace

bool IsDicom(std::string_view start) {
  if (start.size() < kSignatureBytes) return false;
  return start.substr(128, 4) == "DICM" || start.starts_with("\x08\x00"sv) ||
         start.starts_with("\x02\x00"sv);
}

std::span<const TransferSyntax> AcceptedTransferSyntaxes() { return kSyntaxes; }

absl::StatusOr<Header> ParseHeader(std::string_view start) {
  if (!IsDicom(start)) return Invalid("not a DICOM file");
  StartToolkit();
  GuardedStream stream(start);
  const auto file = std::make_shared<DcmFileFormat>();
  file->transferInit();
  const OFCondition parsed = file->readUntilTag(stream, EXS_Unknown, EGL_noChange,
                                                /*maxReadLength=*/start.size(), DCM_PixelData);
  file->transferEnd();
  if (stream.exhausted()) return Invalid("the DICOM header is too deeply nested or too long");

  Header header{.attributes = {file, file->getDataset()},
                .bytes = static_cast<size_t>(stream.tell())};
  RETURN_IF_ERROR(CheckKind(*file));
  ASSIGN_OR_RETURN(header.syntax, FindSyntax(*file));
  RETURN_IF_ERROR(Check(parsed, "the DICOM file is truncated or damaged"));
  RETURN_IF_ERROR(LocatePixels(
      start.substr(0, header.bytes).substr(std::min(stream.last_tag(), header.bytes)), header));
  RETURN_IF_ERROR(DescribePixels(header));
  return header;
}

bool IsOtherKind(const absl::Status& refusal) {
  return refusal.message().ends_with(kAcceptedKinds);
}

absl::StatusOr<Header> ReadHeader(const std::filesystem::path& file) {
  for (size_t bytes = 64 << 10;; bytes *= 8) {
    ASSIGN_OR_RETURN(const std::string start, ReadFileStart(file, bytes));
    absl::StatusOr<Header> header = ParseHeader(start);
    if (header.ok() || !IsDicom(start) || start.size() < bytes || bytes >= kMaxMessageBytes) {
      return header;
    }
  }
}

}  // namespace sonofold::dicom
