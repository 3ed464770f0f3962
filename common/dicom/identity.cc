#include "common/dicom/identity.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "common/base/status.h"
#include "common/dicom/toolkit.h"

namespace sonofold::dicom {
namespace {

// Scanners and archives vary a name's case and its trailing separators.
std::string Plain(const Header& header, const DcmTagKey& tag) {
  std::string text = absl::AsciiStrToUpper(Utf8(*header.attributes, tag));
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

absl::Status CheckSamePatient(const Header& first, const Header& second) {
  const auto differ = [&](const DcmTagKey& tag) { return Plain(first, tag) != Plain(second, tag); };
  const auto contradict = [&](const DcmTagKey& tag) {
    return !Plain(first, tag).empty() && !Plain(second, tag).empty() && differ(tag);
  };
  if (differ(DCM_PatientID) || contradict(DCM_IssuerOfPatientID) || contradict(DCM_PatientName) ||
      contradict(DCM_PatientBirthDate)) {
    return Invalid("the two files are of different patients");
  }
  if (IsPlaceholder(Plain(first, DCM_PatientID)) && differ(DCM_StudyInstanceUID)) {
    return Invalid(
        "the two files are of different studies, and no ID shows that they are of one patient");
  }
  return absl::OkStatus();
}

absl::Status CheckSameBreast(const Header& first, const Header& second) {
  RETURN_IF_ERROR(CheckSamePatient(first, second));
  if (SideOf(first).empty() || SideOf(second).empty() || SideOf(first) == SideOf(second)) {
    return absl::OkStatus();
  }
  return Invalid("one file is of the left breast, and the other of the right");
}

std::string InstanceUid(const Header& header) {
  return absl::CHexEscape(Text(*header.attributes, DCM_SOPInstanceUID));
}

std::string AccessionNumber(const Header& header) {
  return Utf8(*header.attributes, DCM_AccessionNumber);
}

}  // namespace sonofold::dicom
