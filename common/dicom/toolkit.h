// DCMTK, made convenient. Only code that must see DCMTK's own types includes this.

#pragma once

#include <dcmtk/config/osconfig.h>
#include <dcmtk/dcmdata/dcdatset.h>
#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcelem.h>
#include <dcmtk/dcmdata/dcuid.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace sonofold::dicom {

// Registers the codecs, and silences DCMTK's log, which quotes from files. Safe to repeat.
void StartToolkit();

// Value `index` of an attribute, without padding. Empty if it is absent.
std::string Text(DcmItem& item, const DcmTagKey& tag, int index = 0);

// A whole attribute as UTF-8, from the character set that `attributes` names.
std::string Utf8(DcmItem& attributes, const DcmTagKey& tag);

// The same with U+FFFD for what is not in that set, as a message needs.
std::string ValidUtf8(DcmItem& attributes, const DcmTagKey& tag);

// Value `index` as a finite number, whichever VR holds it.
std::optional<double> Number(DcmItem& item, const DcmTagKey& tag, int index = 0);

// The same as a whole number, or else `absent`.
int Integer(DcmItem& item, const DcmTagKey& tag, int absent = 0, int index = 0);

// A sequence's items. None if it is absent.
std::vector<DcmItem*> Items(DcmItem& item, const DcmTagKey& tag);

// `code` with `what` and DCMTK's reason, if `condition` is a failure.
absl::Status Check(const OFCondition& condition, std::string_view what,
                   absl::StatusCode code = absl::StatusCode::kInvalidArgument);

}  // namespace sonofold::dicom
