#include "common/results/results.h"

#include <dcmtk/config/osconfig.h>
#include <dcmtk/dcmdata/dcfilefo.h>
#include <dcmtk/dcmdata/dcostrmb.h>

#include "common/base/status.h"
#include "common/results/objects.h"

namespace sonofold {
namespace {

absl::StatusOr<std::string> Serialize(DcmFileFormat& file) {
  constexpr size_t kRoomForMetaHeader = 1024;
  constexpr E_TransferSyntax kSyntax = EXS_LittleEndianExplicit;
  std::string bytes(
      file.getDataset()->calcElementLength(kSyntax, EET_UndefinedLength) + kRoomForMetaHeader,
      '\0');
  DcmOutputBufferStream stream(bytes.data(), std::ssize(bytes));
  file.transferInit();
  const OFCondition written = file.write(stream, kSyntax, EET_UndefinedLength, nullptr);
  file.transferEnd();
  RETURN_IF_ERROR(dicom::Check(written, "cannot write DICOM", absl::StatusCode::kInternal));
  bytes.resize(stream.tell());
  return bytes;
}

}  // namespace

absl::StatusOr<google::protobuf::RepeatedPtrField<v1::DicomObject>> MakeDicomResults(
    std::string_view source, const v1::ClassifyResponse& reply, const Overlays& overlays,
    const v1::Extras& wanted) {
  ASSIGN_OR_RETURN(const dicom::Header header, dicom::ParseHeader(source));
  const results::Origin origin(header, reply);
  google::protobuf::RepeatedPtrField<v1::DicomObject> objects;
  if (!origin.can_be_referenced()) return objects;

  const auto add = [&](v1::DicomKind kind, int frame, auto write) -> absl::Status {
    DcmFileFormat file;
    RETURN_IF_ERROR(write(origin, *file.getDataset()));
    origin.Identify(kind, frame, *file.getDataset());
    v1::DicomObject& object = *objects.Add();
    object.set_kind(kind);
    ASSIGN_OR_RETURN(*object.mutable_data(), Serialize(file));
    return absl::OkStatus();
  };
  for (const auto& [frame, overlay] : overlays) {
    if (!wanted.secondary_capture()) break;
    RETURN_IF_ERROR(add(v1::DICOM_KIND_SECONDARY_CAPTURE, frame,
                        std::bind_front(results::WriteCapture, overlay, frame)));
  }
  if (wanted.structured_report()) {
    RETURN_IF_ERROR(add(v1::DICOM_KIND_STRUCTURED_REPORT, reply.frame(), results::WriteReport));
  }
  if (wanted.segmentation()) {
    RETURN_IF_ERROR(add(v1::DICOM_KIND_SEGMENTATION, reply.frame(), results::WriteSegmentation));
  }
  return objects;
}

}  // namespace sonofold
