#pragma once

#include <string>
#include <string_view>

namespace sonofold::dicom {

// A UID that depends on `name` alone.
std::string UidFor(std::string_view name);

// Digits and dots, at most 64, that begin with a digit.
bool IsUid(std::string_view text);

}  // namespace sonofold::dicom
