#include "common/dicom/segmentation.h"

#include <set>

#include "common/base/status.h"
#include "common/dicom/identity.h"
#include "common/dicom/toolkit.h"
#include "common/imaging/image_header.h"

namespace sonofold::dicom {
namespace {

// Each as its UID and its frame's number.
std::set<std::pair<std::string, int>> SourceFrames(DcmItem& attributes) {
  std::set<std::pair<std::string, int>> sources;
  for (const DcmTagKey& groups :
       {DCM_SharedFunctionalGroupsSequence, DCM_PerFrameFunctionalGroupsSequence}) {
    for (DcmItem* group : Items(attributes, groups)) {
      for (DcmItem* derivation : Items(*group, DCM_DerivationImageSequence)) {
        for (DcmItem* source : Items(*derivation, DCM_SourceImageSequence)) {
          sources.emplace(Text(*source, DCM_ReferencedSOPInstanceUID),
                          Integer(*source, DCM_ReferencedFrameNumber, 1));
        }
      }
    }
  }
  return sources;
}

absl::Status CheckSource(const Header& segmentation, const Header* image) {
  const auto sources = SourceFrames(*segmentation.attributes);
  if (sources.size() > 1) return Invalid("the segmentation is of several images or frames");
  if (image == nullptr) return absl::OkStatus();
  RETURN_IF_ERROR(CheckSamePatient(IdentityOf(segmentation), IdentityOf(*image)));
  if (sources.empty() || sources.begin()->first == InstanceUid(*image)) return absl::OkStatus();
  return Invalid("the segmentation is of another image");
}

}  // namespace

absl::StatusOr<cv::Mat> DecodeSegmentation(std::string_view file, const Header* image) {
  ASSIGN_OR_RETURN(const Header header, ParseAttributes(file));
  DcmItem& attributes = *header.attributes;
  if (Text(attributes, DCM_Modality) != "SEG" || header.syntax.codec != Codec::kNone) {
    return Invalid("a DICOM mask must be an uncompressed Segmentation");
  }
  RETURN_IF_ERROR(CheckSource(header, image));
  const cv::Size size(Integer(attributes, DCM_Columns), Integer(attributes, DCM_Rows));
  RETURN_IF_ERROR(CheckImageSize(size.width, size.height));
  const int bits = Integer(attributes, DCM_BitsAllocated);
  const size_t values =
      size_t{1} * size.area() * std::max(1, Integer(attributes, DCM_NumberOfFrames));
  const std::string_view pixels = file.substr(header.bytes, header.pixel_bytes);
  if ((bits != 1 && bits != 8) || pixels.size() * 8 / bits < values) {
    return Invalid("the segmentation is truncated, or has neither 1 nor 8 bits a pixel");
  }

  // A fraction counts from a half. A label map gives no maximum, so any label counts.
  const int most_clear = Integer(attributes, DCM_MaximumFractionalValue) / 2;
  cv::Mat1b mask = cv::Mat1b::zeros(size);
  uint8_t* marked = mask[0];
  for (size_t i = 0, area = size.area(); i < values; ++i) {
    const auto byte = static_cast<uint8_t>(pixels[i * bits / 8]);
    if (bits == 1 ? (byte >> i % 8 & 1) != 0 : byte > most_clear) marked[i % area] = 255;
  }
  return mask;
}

}  // namespace sonofold::dicom
