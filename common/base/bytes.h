// Unsigned numbers of up to four bytes, as files store them.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sonofold {

inline uint32_t BigEndian(std::string_view bytes) {
  uint32_t value = 0;
  for (const unsigned char byte : bytes) value = value << 8 | byte;
  return value;
}

inline uint32_t LittleEndian(std::string_view bytes) {
  return BigEndian(std::string(bytes.rbegin(), bytes.rend()));
}

}  // namespace sonofold
