#include "common/dicom/subject.h"

#include <algorithm>
#include <vector>

#include "common/dicom/anatomy.h"
#include "common/dicom/toolkit.h"

namespace sonofold::dicom {
namespace {

constexpr size_t kMaxNameBytes = 64;

// What the attributes that are meant for the body part say. The breast wins a disagreement, since
// the other mistake loses an image.
Anatomy DeclaredAnatomy(DcmItem& attributes) {
  std::vector<Anatomy> said = {AnatomyOfText(Utf8(attributes, DCM_BodyPartExamined))};
  for (const DcmTagKey& sequence :
       {DCM_AnatomicRegionSequence, DCM_PrimaryAnatomicStructureSequence}) {
    for (DcmItem* code : Items(attributes, sequence)) {
      said.push_back(
          AnatomyOfCode(Text(*code, DCM_CodingSchemeDesignator), Text(*code, DCM_CodeValue)));
    }
  }
  for (const Anatomy::Kind kind : {Anatomy::kBreast, Anatomy::kOther, Anatomy::kAxilla}) {
    if (const auto found = std::ranges::find(said, kind, &Anatomy::kind); found != said.end()) {
      return *found;
    }
  }
  return {};
}

Subject SubjectOf(const Anatomy& anatomy) {
  if (anatomy.kind == Anatomy::kBreast) return {Subject::kBreast};
  if (anatomy.kind == Anatomy::kBreastAndOther) return {};
  const bool fits = anatomy.name.size() <= kMaxNameBytes;
  return {Subject::kOtherBodyPart, fits ? anatomy.name : "a part with a long name"};
}

}  // namespace

Subject ReadSubject(const Header& header) {
  DcmItem& attributes = *header.attributes;
  if (Text(attributes, DCM_Manufacturer) == kManufacturer) return {Subject::kOwnOutput};

  const Anatomy declared = DeclaredAnatomy(attributes);
  const Anatomy series = AnatomyOfText(Utf8(attributes, DCM_SeriesDescription));
  // The axillary tail is breast, though it is often filed under the axilla.
  if (declared.kind == Anatomy::kAxilla && series.kind == Anatomy::kBreast)
    return {Subject::kBreast};
  for (const Anatomy& anatomy :
       {declared, series, AnatomyOfText(Utf8(attributes, DCM_ProtocolName)),
        AnatomyOfText(Utf8(attributes, DCM_StudyDescription)),
        AnatomyOfText(Text(attributes, DCM_ImageType, 2))}) {
    if (anatomy.kind != Anatomy::kNone) return SubjectOf(anatomy);
  }
  return {};
}

}  // namespace sonofold::dicom
