#include <opencv2/imgproc.hpp>

#include "absl/strings/str_cat.h"
#include "common/dicom/regions.h"
#include "common/results/objects.h"

namespace sonofold::results {

absl::Status WriteCapture(const cv::Mat& overlay, int frame, const Origin& origin,
                          DcmDataset& object) {
  Put(object, {{DCM_SOPClassUID, UID_SecondaryCaptureImageStorage},
               {DCM_Modality, "OT"},
               {DCM_ConversionType, "WSD"},
               {DCM_ImageType, "DERIVED\\SECONDARY"},
               {DCM_DerivationDescription, origin.reply().provenance().notice()},
               {DCM_ImageComments,
                absl::StrCat(origin.Outcome(), origin.reply().reason().empty() ? "" : ": ",
                             origin.reply().reason())},
               {DCM_BurnedInAnnotation, "YES"},  // The scanner's own text may name the patient.
               {DCM_PatientOrientation, ""},
               {DCM_SamplesPerPixel, "3"},
               {DCM_PhotometricInterpretation, "RGB"},
               {DCM_PlanarConfiguration, "0"},
               {DCM_Rows, absl::StrCat(overlay.rows)},
               {DCM_Columns, absl::StrCat(overlay.cols)},
               {DCM_BitsAllocated, "8"},
               {DCM_BitsStored, "8"},
               {DCM_HighBit, "7"},
               {DCM_PixelRepresentation, "0"}});
  origin.CarryLoss(object);
  origin.AddSourceImage(object, frame);
  const std::vector<ScanArea> areas = dicom::ReadLayout(origin.source()).areas;
  if (const int height = areas.empty() ? 1000 : cvRound(1000 * areas[0].pixel_aspect);
      height != 1000) {
    Put(object, {{DCM_PixelAspectRatio, absl::StrCat(height, "\\1000")}});
  }
  cv::Mat rgb;
  cv::cvtColor(overlay, rgb, cv::COLOR_BGR2RGB);
  return dicom::Check(object.putAndInsertUint8Array(DCM_PixelData, rgb.data, 3 * rgb.total()),
                      "cannot store the picture", absl::StatusCode::kInternal);
}

}  // namespace sonofold::results
