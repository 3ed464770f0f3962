#include "common/dicom/subject.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "common/dicom/toolkit.h"

namespace sonofold::dicom {
namespace {

// A word matches if it starts with one of these or, where they end in a space, is one.
constexpr std::array kBreastWords = {"BREAST", "MAMM",  "MAMA ",  "MAMAS ", "MAMARI", "SEIN ",
                                     "SEINS ", "SENO ", "BRUST ", "BORST ", "PIERSI "};
constexpr std::array kOtherWords = {
    "ABDOM",     "AORT",    "AXILL",    "BLADDER", "CARDI",   "CAROTID",   "ECHOCARD",
    "ENDOCAV",   "ENDOVAG", "EPICARD",  "FETAL",   "GYN",     "HEART",     "HIP ",
    "INTRACARD", "KIDNEY",  "KNEE",     "LIVER",   "LUNG",    "MUSCULOSK", "NECK",
    "OB ",       "OBSTET",  "OPHTHALM", "PELVI",   "PROSTAT", "RENAL",     "SCROT",
    "SHOULDER",  "TEE ",    "TESTI",    "THYROID", "TTE ",    "VASCULAR",  "VENOUS"};
// Scanners put these where a body part belongs, but they name none.
constexpr std::array kVagueWords = {"UNKNOWN",     "OTHER",   "NONE ", "SMALL",
                                    "SUPERFICIAL", "GENERAL", "US "};

constexpr size_t kMaxNameLength = 32;

// The first word of `text` that is in `list`, or nothing.
std::string FindWord(const std::string& text, std::span<const char* const> list) {
  std::string letters = absl::AsciiStrToUpper(text);
  std::ranges::replace_if(letters, std::not_fn(absl::ascii_isalpha), ' ');
  for (const std::string_view word : absl::StrSplit(letters, ' ', absl::SkipEmpty())) {
    const std::string ended = std::string(word) + " ";
    if (std::ranges::any_of(list, [&](const char* start) { return ended.starts_with(start); })) {
      return std::string(word);
    }
  }
  return "";
}

Subject Other(std::string name) {
  std::erase_if(name, std::not_fn(absl::ascii_isprint));
  return {Subject::kOtherBodyPart, name.substr(0, kMaxNameLength)};
}

bool NamesBreast(const std::string& text) {
  // Body Part Examined runs its words together, as in LEFTBREAST.
  return absl::AsciiStrToUpper(text).contains("BREAST") || !FindWord(text, kBreastWords).empty();
}

}  // namespace

Subject ReadSubject(const Header& header) {
  DcmItem& attributes = *header.attributes;
  if (Text(attributes, DCM_Manufacturer) == kManufacturer) return {Subject::kOwnOutput};

  std::vector<std::string> parts = {Text(attributes, DCM_BodyPartExamined)};
  for (DcmItem* region : Items(attributes, DCM_AnatomicRegionSequence)) {
    parts.push_back(Text(*region, DCM_CodeMeaning));
  }
  for (const std::string& part : parts) {
    if (NamesBreast(part)) return {Subject::kBreast};
    if (!part.empty() && FindWord(part, kVagueWords).empty()) return Other(part);
  }
  for (const std::string& text :
       {Text(attributes, DCM_SeriesDescription), Text(attributes, DCM_ProtocolName),
        Text(attributes, DCM_StudyDescription), Text(attributes, DCM_ImageType, 2)}) {
    if (NamesBreast(text)) return {Subject::kBreast};
    if (const std::string word = FindWord(text, kOtherWords); !word.empty()) return Other(word);
  }
  return {};
}

}  // namespace sonofold::dicom
