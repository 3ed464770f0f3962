#include "common/scan/mask_file.h"

#include "common/base/status.h"
#include "common/dicom/segmentation.h"
#include "common/imaging/image_header.h"
#include "common/imaging/limits.h"
#include "common/imaging/mask_image.h"

namespace sonofold {
namespace {

constexpr size_t kWorkingBytesAPixel = 8;  // Its channels apart, and what is made of them.

bool IsVolume(std::string_view file) {
  constexpr size_t kNiftiMagicAt = 344;
  return file.starts_with("NRRD") || file.starts_with("\x1F\x8B") ||
         (file.size() > kNiftiMagicAt && file.substr(kNiftiMagicAt).starts_with("n+1"));
}

}  // namespace

absl::StatusOr<cv::Mat> ReadMaskFile(std::string_view file, std::string_view image_header,
                                     const ReserveMemory& reserve) {
  if (dicom::IsDicom(file)) {
    RETURN_IF_ERROR(CheckMemory(size_t{1} * kMaxImageSide * kMaxImageSide, reserve));
    if (image_header.empty()) return dicom::DecodeSegmentation(file, nullptr);
    ASSIGN_OR_RETURN(const dicom::Header image, dicom::ParseHeader(image_header));
    return dicom::DecodeSegmentation(file, &image);
  }
  if (!FormatOf(file.substr(0, 16)) && IsVolume(file)) {
    return Invalid(
        "NIfTI, NRRD and gzip are not read; save the mask as PNG or as a DICOM Segmentation");
  }
  ASSIGN_OR_RETURN(const ImageHeader header, ReadImageHeader(file));
  RETURN_IF_ERROR(
      CheckMemory(header.decoding_bytes + kWorkingBytesAPixel * header.size.area(), reserve));
  return DecodeMaskImage(file);
}

}  // namespace sonofold
