#include "common/results/origin.h"

#include "absl/strings/str_cat.h"
#include "common/base/sha256.h"
#include "common/dicom/identity.h"
#include "common/dicom/uid.h"
#include "common/lesion/drawing/overlay.h"
#include "common/results/filing.h"

namespace sonofold::results {

Origin::Origin(const dicom::Header& source, const ImageAnswer& answer)
    : source_(source), answer_(answer) {
  // An image that comes again with a corrected name, ID or side must get new results.
  findings_ = absl::StrCat(Text(DCM_StudyInstanceUID), "/", Text(DCM_SOPInstanceUID), "/",
                           reply().provenance().bundle_digest(), reply().reason(),
                           reply().threshold(), "/", dicom::SideOf(source), "/",
                           Text(DCM_SeriesInstanceUID), CopiedText(source), answer.reader);
  for (const v1::Lesion& lesion : reply().lesions()) {
    // Not the score, whose last digits may differ from one processor to the next.
    absl::StrAppend(&findings_, lesion.mask().SerializeAsString(), lesion.frame(), SizeText(lesion),
                    VerdictText(lesion));
  }
  for (const FindingName& name : answer.findings) {
    absl::StrAppend(&findings_, name.label, name.tracking_uid, name.category, name.side);
  }
  findings_ = Sha256(findings_);
}

FindingName Origin::NameOf(int index) const {
  if (!answer_.findings.empty()) return answer_.findings.at(index);
  FindingName name{.label = absl::StrCat("Lesion ", index + 1),
                   .category = VerdictText(reply().lesions(index))};
  name.tracking_uid = Uid(name.label);
  if (const std::string side = dicom::SideOf(source_); !side.empty()) {
    name.side = side == "R" ? v1::LATERALITY_RIGHT : v1::LATERALITY_LEFT;
  }
  return name;
}

std::string Origin::Outcome() const {
  if (reply().outcome() != v1::OUTCOME_LESIONS_FOUND) return OutcomeText(reply().outcome());
  const int count = reply().lesions_size();
  return absl::StrCat(count, count == 1 ? " lesion" : " lesions", " found");
}

std::string Origin::Uid(std::string_view part) const {
  return dicom::UidFor(absl::StrCat(findings_, "/", part));
}

DcmItem& Origin::AddReference(DcmItem& parent, const DcmTagKey& sequence,
                              std::optional<int> frame) const {
  DcmItem& item = AddItem(parent, sequence);
  Put(item, {{DCM_ReferencedSOPClassUID, Text(DCM_SOPClassUID)},
             {DCM_ReferencedSOPInstanceUID, Text(DCM_SOPInstanceUID)}});
  if (frame && source_.frames > 1) Put(item, {{DCM_ReferencedFrameNumber, absl::StrCat(*frame)}});
  return item;
}

DcmItem& Origin::AddSourceImage(DcmItem& parent, int frame) const {
  DcmItem& item = AddReference(parent, DCM_SourceImageSequence, frame);
  AddCode(item, DCM_PurposeOfReferenceCodeSequence,
          {"121322", "DCM", "Source image for image processing operation"});
  return item;
}

void Origin::CarryLoss(DcmDataset& image) const {
  const bool lossy = source_.syntax.lossy || Text(DCM_LossyImageCompression) == "01";
  Put(image, {{DCM_LossyImageCompression, lossy ? "01" : "00"}});
  for (const DcmTagKey& tag : {DCM_LossyImageCompressionRatio, DCM_LossyImageCompressionMethod}) {
    if (lossy && source_.attributes->tagExistsWithValue(tag))
      source_.attributes->findAndInsertCopyOfElement(tag, &image);
  }
}

}  // namespace sonofold::results
