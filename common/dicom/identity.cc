#include "common/dicom/identity.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "common/base/status.h"
#include "common/dicom/toolkit.h"

namespace sonofold::dicom {
namespace {

// Scanners and archives vary a name's case and its trailing separators.
std::string Plain(const std::string& written) {
  std::string text = absl::AsciiStrToUpper(written);
  text.erase(text.find_last_not_of("^= ") + 1);
  return text;
}

// What de-identification leaves tells no patient from another.
bool IsPlaceholder(const std::string& id) {
  return std::ranges::none_of(id, [](char c) { return c >= '1' && c <= '9'; });
}

}  // namespace

std::string SideOf(const Header& header) {
  for (const DcmTagKey& tag : {DCM_ImageLaterality, DCM_Laterality}) {
    const std::string side = Text(*header.attributes, tag);
    if (!side.empty()) return side == "L" || side == "R" ? side : "";
  }
  return "";
}

Identity IdentityOf(const Header& header) {
  const auto text = [&](const DcmTagKey& tag) { return ValidUtf8(*header.attributes, tag); };
  return {text(DCM_PatientID), text(DCM_IssuerOfPatientID), text(DCM_PatientName),
          text(DCM_PatientBirthDate), text(DCM_StudyInstanceUID)};
}

absl::Status CheckSamePatient(const Identity& first, const Identity& second) {
  const auto contradict = [&](std::string Identity::* field) {
    const std::string one = Plain(first.*field);
    const std::string other = Plain(second.*field);
    return !one.empty() && !other.empty() && one != other;
  };
  if (Plain(first.patient_id) != Plain(second.patient_id) || contradict(&Identity::issuer) ||
      contradict(&Identity::name) || contradict(&Identity::birth_date)) {
    return Invalid("the two files are of different patients");
  }
  if (IsPlaceholder(first.patient_id) && first.study_uid != second.study_uid) {
    return Invalid(
        "the two files are of different studies, and no ID shows that they are of one patient");
  }
  return absl::OkStatus();
}

absl::Status CheckSameBreast(const Header& first, const Header& second) {
  RETURN_IF_ERROR(CheckSamePatient(IdentityOf(first), IdentityOf(second)));
  if (SideOf(first).empty() || SideOf(second).empty() || SideOf(first) == SideOf(second)) {
    return absl::OkStatus();
  }
  return Invalid("one file is of the left breast, and the other of the right");
}

bool IsSameStudy(const Identity& first, const Identity& second) {
  return first.study_uid == second.study_uid && CheckSamePatient(first, second).ok();
}

std::string InstanceUid(const Header& header) {
  return absl::CHexEscape(Text(*header.attributes, DCM_SOPInstanceUID));
}

std::string Scanner(const Header& header) {
  return absl::CHexEscape(Text(*header.attributes, DCM_ManufacturerModelName));
}

std::string AccessionNumber(const Header& header) {
  return Utf8(*header.attributes, DCM_AccessionNumber);
}

}  // namespace sonofold::dicom
