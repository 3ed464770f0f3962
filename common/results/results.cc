#include "common/results/results.h"

#include "common/base/status.h"
#include "common/dicom/identity.h"
#include "common/results/filing.h"
#include "common/results/objects.h"

namespace sonofold {

absl::StatusOr<DicomObjects> MakeDicomResults(const ImageAnswer& answer, const Overlays& overlays,
                                              const v1::Extras& wanted) {
  ASSIGN_OR_RETURN(const dicom::Header header, dicom::ParseHeader(answer.source));
  DicomObjects objects;
  if (!results::CanBeReferenced(header)) return objects;

  const results::Origin origin(header, answer);
  const auto add = [&](v1::DicomKind kind, int frame, auto write) -> absl::Status {
    const results::Filing filing{
        .kind = kind,
        .instance_uid = origin.Uid(absl::StrCat(v1::DicomKind_Name(kind), "/", frame)),
        .instance_number = dicom::Integer(*header.attributes, DCM_InstanceNumber, 1),
        .version = results::Version(answer.reply.provenance()),
        .signed_by_reader = !answer.reader.empty()};
    const auto write_with_side = [&](DcmDataset& object) {
      // One series holds both breasts, so the side is the image's, never the series'.
      if (const std::string side = dicom::SideOf(header); !side.empty()) {
        results::Put(object, {{DCM_ImageLaterality, side}});
      } else if (kind == v1::DICOM_KIND_SECONDARY_CAPTURE) {
        object.insertEmptyElement(DCM_Laterality);
      }
      return write(origin, object);
    };
    ASSIGN_OR_RETURN(*objects.Add(), results::MakeObject(header, filing, write_with_side));
    return absl::OkStatus();
  };
  for (const auto& [frame, overlay] : overlays) {
    if (!wanted.secondary_capture()) break;
    RETURN_IF_ERROR(add(v1::DICOM_KIND_SECONDARY_CAPTURE, frame,
                        std::bind_front(results::WriteCapture, overlay, frame)));
  }
  const int frame = answer.reply.frame();
  if (wanted.structured_report()) {
    RETURN_IF_ERROR(add(v1::DICOM_KIND_STRUCTURED_REPORT, frame, results::WriteReport));
  }
  if (wanted.segmentation()) {
    RETURN_IF_ERROR(add(v1::DICOM_KIND_SEGMENTATION, frame, results::WriteSegmentation));
  }
  return objects;
}

}  // namespace sonofold
