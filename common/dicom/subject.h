// What a DICOM header says that its image shows.

#pragma once

#include <cstdint>
#include <string>

#include "common/dicom/header.h"

namespace sonofold::dicom {

// The Manufacturer of the objects that we make.
inline constexpr const char* kManufacturer = "Sonofold";

struct Subject {
  enum Kind : uint8_t { kUnknown, kBreast, kOtherBodyPart, kOwnOutput };

  Kind kind = kUnknown;
  std::string body_part;  // For kOtherBodyPart. It may come from the file, so do not log it.
};

// Body Part Examined and the anatomic codes decide, if they name a part that we know. Else the
// descriptions of the series, the protocol and the study do, in that order, and lastly the
// scanner's preset. A description that names the breast and another part leaves it unknown.
Subject ReadSubject(const Header& header);

}  // namespace sonofold::dicom
