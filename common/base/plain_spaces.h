#pragma once

#include <string>
#include <string_view>

#include "absl/strings/str_replace.h"

namespace sonofold {

// With a line feed for each kind of line ending, and a space for each no-break space.
inline std::string WithPlainSpaces(std::string_view text) {
  return absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}, {"\xC2\xA0", " "}});
}

}  // namespace sonofold
