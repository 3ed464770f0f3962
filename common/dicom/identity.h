// Whose image it is, and of what.

#pragma once

#include <string>

#include "absl/status/status.h"
#include "common/dicom/header.h"

namespace sonofold::dicom {

// In valid UTF-8.
struct Identity {
  std::string patient_id;
  std::string issuer;
  std::string name;
  std::string birth_date;
  std::string study_uid;
};

Identity IdentityOf(const Header& header);

// "L" or "R". Empty if the header does not say.
std::string SideOf(const Header& header);

// Fails if the two may be of different patients. It quotes neither.
absl::Status CheckSamePatient(const Identity& first, const Identity& second);

// The same, and if they are of different breasts.
absl::Status CheckSameBreast(const Header& first, const Header& second);

bool IsSameStudy(const Identity& first, const Identity& second);

// In printable ASCII, whatever the file has.
std::string InstanceUid(const Header& header);
std::string AccessionNumber(const Header& header);
std::string Scanner(const Header& header);  // Its model's name.

}  // namespace sonofold::dicom
