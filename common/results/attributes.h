// Short ways to fill a DICOM data set.

#pragma once

#include <string>

#include "common/dicom/toolkit.h"
#include "common/exam/codes.h"

namespace sonofold::results {

// Each value is text, whatever the attribute's VR.
inline void Put(DcmItem& item, std::initializer_list<std::pair<DcmTagKey, std::string>> values) {
  for (const auto& [tag, value] : values) item.putAndInsertString(tag, value.c_str());
}

// Appends an item to a sequence, which is made if need be.
inline DcmItem& AddItem(DcmItem& parent, const DcmTagKey& sequence) {
  constexpr int kAtTheEnd = -2;
  DcmItem* item = nullptr;
  if (parent.findOrCreateSequenceItem(sequence, item, kAtTheEnd).bad()) throw std::bad_alloc();
  return *item;
}

inline DcmItem& AddCode(DcmItem& parent, const DcmTagKey& sequence, const Code& code) {
  DcmItem& item = AddItem(parent, sequence);
  Put(item, {{DCM_CodeValue, code.value},
             {DCM_CodingSchemeDesignator, code.scheme},
             {DCM_CodeMeaning, code.meaning}});
  if (code.scheme == "BI") Put(item, {{DCM_CodingSchemeVersion, "4.0"}});
  return item;
}

}  // namespace sonofold::results
