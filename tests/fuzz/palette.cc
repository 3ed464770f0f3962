#include "common/dicom/palette.h"

#include <cstdlib>
#include <cstring>

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  if (size < 4) return -1;
  std::vector<uint16_t> words(size / 2);
  std::memcpy(words.data(), data, 2 * words.size());
  const size_t length = words[0] + 1;
  for (const int bits : {8, 16}) {
    const auto table = sonofold::dicom::ExpandSegments(std::span(words).subspan(1), length, bits);
    if (table.ok() && table->size() != length) std::abort();
  }
  return 0;
}
