#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/dicom/header.h"
#include "common/results/attributes.h"
#include "common/results/results.h"

namespace sonofold::results {

// The image and the answer that result objects are made from. Both must outlive it.
class Origin {
 public:
  Origin(const dicom::Header& source, const ImageAnswer& answer);

  const dicom::Header& source() const { return source_; }
  const ImageAnswer& answer() const { return answer_; }
  const v1::ClassifyResponse& reply() const { return answer_.reply; }
  std::string Text(const DcmTagKey& tag) const { return dicom::Text(*source_.attributes, tag); }

  // Of the reply's lesion of that index. Outside an examination it has a name of its own.
  FindingName NameOf(int index) const;

  // Such as "2 lesions found", "no lesion found" or "not assessed".
  std::string Outcome() const;

  // The same for the same source, findings and `part`.
  std::string Uid(std::string_view part) const;

  // Points a new item of `sequence` at the source; at that frame of it, if it is a clip.
  DcmItem& AddReference(DcmItem& parent, const DcmTagKey& sequence, std::optional<int> frame) const;

  // The same in a Source Image Sequence.
  DcmItem& AddSourceImage(DcmItem& parent, int frame) const;

  // Says whether the source has ever been compressed with loss, and how.
  void CarryLoss(DcmDataset& image) const;

 private:
  const dicom::Header& source_;
  const ImageAnswer& answer_;
  std::string findings_;  // All that makes this answer differ from another.
};

}  // namespace sonofold::results
