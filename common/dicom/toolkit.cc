#include "common/dicom/toolkit.h"

#include <dcmtk/dcmdata/dcsequen.h>
#include <dcmtk/dcmdata/dcspchrs.h>
#include <dcmtk/dcmjpls/djdecode.h>
#include <dcmtk/oflog/oflog.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <mutex>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/files.h"

namespace sonofold::dicom {
namespace {

// DCMTK would look for its dictionaries where it was installed. Before main, as setenv must be.
[[maybe_unused]] const int kDictionariesNamed =
    setenv("DCMDICTPATH",
           absl::StrCat(ShippedPath("dicom.dic").string(), ":", ShippedPath("private.dic").string())
               .c_str(),
           /*replace=*/1);

}  // namespace

void StartToolkit() {
  static std::once_flag once;
  std::call_once(once, [] {
    OFLog::configure(OFLogger::OFF_LOG_LEVEL);
    dcmIgnoreFileMetaInformationGroupLength.set(OFTrue);  // Some writers get it wrong.
    dcmEnableUnknownVRConversion.set(OFTrue);       // Archives turn attributes new to them into UN.
    dcmAutoDetectDatasetXfer.set(OFTrue);           // Some say explicit VR, and are implicit.
    dcmConvertUndefinedLengthOBOWtoSQ.set(OFTrue);  // Some wrap private data in items.
    dcmAcceptUnexpectedImplicitEncoding.set(OFTrue);  // And those may have no VR.
    DJLSDecoderRegistration::registerCodecs();
  });
}

std::string Text(DcmItem& item, const DcmTagKey& tag, int index) {
  OFString value;
  item.findAndGetOFString(tag, value, index);
  return value.c_str();
}

std::string Utf8(DcmItem& attributes, const DcmTagKey& tag) {
  OFString stored;
  attributes.findAndGetOFStringArray(tag, stored);
  const auto is_plain = [](char c) { return absl::ascii_isprint(c); };
  if (std::all_of(stored.begin(), stored.end(), is_plain)) return stored.c_str();
  DcmSpecificCharacterSet converter;
  OFString converted;
  const char* delimiters = DcmTag(tag).getEVR() == EVR_PN ? "\\^=" : "\\";
  const bool known = converter.selectCharacterSet(attributes).good() &&
                     converter.convertString(stored, converted, delimiters).good();
  return (known ? converted : stored).c_str();
}

std::string ValidUtf8(DcmItem& attributes, const DcmTagKey& tag) {
  std::string text;
  return icu::UnicodeString::fromUTF8(Utf8(attributes, tag)).toUTF8String(text);
}

std::optional<double> Number(DcmItem& item, const DcmTagKey& tag, int index) {
  double value = 0;
  if (!absl::SimpleAtod(Text(item, tag, index), &value) || !std::isfinite(value)) {
    return std::nullopt;
  }
  return value;
}

int Integer(DcmItem& item, const DcmTagKey& tag, int absent, int index) {
  constexpr double kHuge = 1e9;  // Past every limit, yet the sum of two fits.
  return static_cast<int>(std::clamp(Number(item, tag, index).value_or(absent), -kHuge, kHuge));
}

std::vector<DcmItem*> Items(DcmItem& item, const DcmTagKey& tag) {
  std::vector<DcmItem*> items;
  DcmSequenceOfItems* sequence = nullptr;
  if (item.findAndGetSequence(tag, sequence).bad()) return items;
  for (DcmObject* next = nullptr; (next = sequence->nextInContainer(next)) != nullptr;) {
    if (auto* found = dynamic_cast<DcmItem*>(next)) items.push_back(found);
  }
  return items;
}

absl::Status Check(const OFCondition& condition, std::string_view what, absl::StatusCode code) {
  if (condition.good()) return absl::OkStatus();
  return {code, absl::StrCat(what, ": ", condition.text())};
}

}  // namespace sonofold::dicom
