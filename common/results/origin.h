#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/dicom/header.h"
#include "common/results/attributes.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold::results {

// A UID that depends on `name` alone.
std::string UidFor(std::string_view name);

// The image and the answer that result objects are made from. Both must outlive it.
class Origin {
 public:
  Origin(const dicom::Header& source, const v1::ClassifyResponse& reply);

  const dicom::Header& source() const { return source_; }
  const v1::ClassifyResponse& reply() const { return reply_; }
  std::string Text(const DcmTagKey& tag) const { return dicom::Text(*source_.attributes, tag); }

  bool can_be_referenced() const;

  // Left or right, if the source says.
  std::optional<Code> side() const;

  // Such as "2 lesions found", "no lesion found" or "not assessed".
  std::string Outcome() const;

  // Of the software and the model.
  std::string Version() const;

  // The same for the same source, findings and `part`.
  std::string Uid(std::string_view part) const;

  // Points a new item of `sequence` at the source; at that frame of it, if it is a clip.
  DcmItem& AddReference(DcmItem& parent, const DcmTagKey& sequence, std::optional<int> frame) const;

  // The same in a Source Image Sequence.
  DcmItem& AddSourceImage(DcmItem& parent, int frame) const;

  // Says whether the source has ever been compressed with loss, and how.
  void CarryLoss(DcmDataset& image) const;

  // Sets the patient, study, series, equipment and instance.
  void Identify(v1::DicomKind kind, int frame, DcmDataset& object) const;

 private:
  const dicom::Header& source_;
  const v1::ClassifyResponse& reply_;
  std::string findings_;  // All that makes this answer differ from another.
};

}  // namespace sonofold::results
