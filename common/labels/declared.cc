#include "common/labels/declared.h"

#include <ranges>

#include "common/dicom/identity.h"
#include "common/dicom/place_codes.h"
#include "common/dicom/toolkit.h"
#include "common/labels/clues.h"

namespace sonofold::labels {
namespace {

void AddCode(DcmItem& item, Clues& clues) {
  const std::string scheme = dicom::Text(item, DCM_CodingSchemeDesignator);
  const std::string value = dicom::Text(item, DCM_CodeValue);
  const auto is = [&](const dicom::SnomedCode& code) {
    return !value.empty() && value == (scheme == "SCT"                       ? code.value
                                       : scheme == "SRT" || scheme == "SNM3" ? code.retired
                                                                             : "");
  };
  if (is(dicom::kRight)) clues.sides.insert(v1::LATERALITY_RIGHT);
  if (is(dicom::kLeft)) clues.sides.insert(v1::LATERALITY_LEFT);
  if (is(dicom::kTransverse)) clues.planes.insert(v1::PLANE_TRANSVERSE);
  if (is(dicom::kSagittal) || is(dicom::kLongitudinal)) clues.planes.insert(v1::PLANE_SAGITTAL);
  for (const auto& [index, code] : std::views::enumerate(dicom::kClockFace)) {
    if (is(code)) clues.half_hours.insert(2 * static_cast<int>(index + 1));
  }
  for (const auto& [name, code] : dicom::kRegionCodes) {
    if (is(code)) clues.regions.insert(name);
  }
}

}  // namespace

v1::Place DeclaredPlace(const dicom::Header& header) {
  DcmItem& attributes = *header.attributes;
  Clues coded;
  for (const auto& [sequence, modifiers] :
       {std::pair(DCM_AnatomicRegionSequence, DCM_AnatomicRegionModifierSequence),
        {DCM_PrimaryAnatomicStructureSequence, DCM_PrimaryAnatomicStructureModifierSequence},
        {DCM_ViewCodeSequence, DCM_ViewModifierCodeSequence}}) {
    for (DcmItem* code : dicom::Items(attributes, sequence)) {
      AddCode(*code, coded);
      for (DcmItem* modifier : dicom::Items(*code, modifiers)) AddCode(*modifier, coded);
    }
  }
  if (const std::string side = dicom::SideOf(header); !side.empty()) {
    coded.sides = {side == "R" ? v1::LATERALITY_RIGHT : v1::LATERALITY_LEFT};
  }
  v1::Place place = ParseLabel(dicom::Utf8(attributes, DCM_ImageComments)).sure.Settle();
  place.MergeFrom(coded.Settle());
  return place;
}

}  // namespace sonofold::labels
