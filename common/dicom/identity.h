// Whose image it is, and of what.

#pragma once

#include <string>

#include "absl/status/status.h"
#include "common/dicom/header.h"

namespace sonofold::dicom {

// "L" or "R". Empty if the header does not say.
std::string SideOf(const Header& header);

// Fails if the two may be of different patients. It quotes neither.
absl::Status CheckSamePatient(const Header& first, const Header& second);

// The same, and if they are of different breasts.
absl::Status CheckSameBreast(const Header& first, const Header& second);

// In printable ASCII, whatever the file has.
std::string InstanceUid(const Header& header);
std::string AccessionNumber(const Header& header);

}  // namespace sonofold::dicom
