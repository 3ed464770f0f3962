#include "common/dicom/uid.h"

#include <dcmtk/config/osconfig.h>
#include <dcmtk/ofstd/ofuuid.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "common/base/sha256.h"

namespace sonofold::dicom {

std::string UidFor(std::string_view name) {
  std::string digest;
  (void)absl::HexStringToBytes(Sha256(absl::StrCat("sonofold/", name)), &digest);
  OFUUID::BinaryRepresentation uuid{};
  std::copy_n(digest.begin(), sizeof uuid.value, uuid.value);
  uuid.value[6] = (uuid.value[6] & 0x0F) | 0x80;  // RFC 9562's version 8, which suits a hash.
  uuid.value[8] = (uuid.value[8] & 0x3F) | 0x80;
  OFString uid;
  return OFUUID(uuid).toString(uid, OFUUID::ER_RepresentationOID).c_str();
}

bool IsUid(std::string_view text) {
  return !text.empty() && text.size() <= 64 && absl::ascii_isdigit(text[0]) &&
         !text.contains("..") && text.find_first_not_of("0123456789.") == std::string_view::npos;
}

}  // namespace sonofold::dicom
