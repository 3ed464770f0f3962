// An examination's terms as codes, for DICOM and FHIR alike.

#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sonofold/v1/sonofold.pb.h"

namespace sonofold {

struct Code {
  std::string value;
  std::string scheme;  // As DICOM names it.
  std::string meaning;
};

inline constexpr const char* kOurScheme = "99SONOFOLD";
inline const Code kMass = {"4147007", "SCT", "Mass"};
inline const Code kBreast = {"76752008", "SCT", "Breast"};
inline const Code kBreastUltrasound = {"24601-7", "LN", "US Breast"};
inline const Code kAssessmentCategory = {"111005", "DCM", "Assessment Category"};
inline const Code kLongAxis = {"103339001", "SCT", "Long axis"};
inline const Code kShortAxis = {"103340004", "SCT", "Short axis"};
inline const Code kScore = {"SCORE", kOurScheme, "Malignancy score"};

std::optional<Code> SideCode(v1::Laterality side);
Code VerdictCode(v1::Verdict verdict);
Code OutcomeCode(v1::Outcome outcome);
std::optional<Code> CategoryCode(const std::string& category);

// What is known of a finding, as names and values: its place, descriptors and categories, and then
// its lengths in millimetres.
std::vector<std::pair<Code, Code>> CodedFacts(const v1::Finding& finding);
std::vector<std::pair<Code, double>> Lengths(const v1::Finding& finding);

}  // namespace sonofold
