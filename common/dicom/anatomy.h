// Which part of the body a code or a description names.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sonofold::dicom {

struct Anatomy {
  enum Kind : uint8_t {
    kNone,  // Also a placeholder, a part that includes the breast, or a word that we do not know.
    kBreast,
    kAxilla,
    kOther,
    kBreastAndOther,
  };

  Kind kind = kNone;
  std::string name;  // Of the axilla or the other part.
};

// A code's meaning is in any language, so only its scheme and value count.
Anatomy AnatomyOfCode(std::string_view scheme, std::string_view value);

// `text` is UTF-8. The breast does not count where it is only the reason for scanning another part.
Anatomy AnatomyOfText(std::string_view text);

}  // namespace sonofold::dicom
