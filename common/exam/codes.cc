#include "common/exam/codes.h"

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "common/dicom/place_codes.h"

namespace sonofold {
namespace {

Code Snomed(const dicom::SnomedCode& code) { return {code.value, "SCT", code.meaning}; }

// PS3.16's CID 6004, 6006, 6152, 6154 and 6155. It lacks some terms of today's lexicon.
Code TermCode(const std::string& term) {
  static const std::map<std::string, Code> kTerms = {
      {"oval", {"84360004", "SCT", "Oval"}},
      {"round", {"42700002", "SCT", "Round"}},
      {"irregular", {"49608001", "SCT", "Irregular"}},
      {"circumscribed", {"129738007", "SCT", "Circumscribed"}},
      {"indistinct", {"129741003", "SCT", "Indistinct"}},
      {"angular", {"111343", "DCM", "Angular margins"}},
      {"microlobulated", {"129739004", "SCT", "Microlobulated"}},
      {"spiculated", {"129742005", "SCT", "Spiculated"}},
      {"parallel", {"111355", "DCM", "Parallel"}},
      {"not parallel", {"111356", "DCM", "Not parallel"}},
      {"anechoic", {"111361", "DCM", "Anechoic"}},
      {"hyperechoic", {"111362", "DCM", "Hyperechoic"}},
      {"complex cystic and solid", {"111363", "DCM", "Complex"}},
      {"hypoechoic", {"111364", "DCM", "Hypoechoic"}},
      {"isoechoic", {"111365", "DCM", "Isoechoic"}},
      {"none", {"111367", "DCM", "No posterior acoustic features"}},
      {"enhancement", {"111368", "DCM", "Posterior enhancement"}},
      {"shadowing", {"111369", "DCM", "Posterior shadowing"}},
      {"combined", {"111370", "DCM", "Combined posterior enhancement and shadowing"}}};
  if (const auto known = kTerms.find(term); known != kTerms.end()) return known->second;
  std::string value = absl::AsciiStrToUpper(term.substr(0, 16));
  std::ranges::replace_if(value, std::not_fn(absl::ascii_isalnum), '_');
  return {value, kOurScheme, term};
}

}  // namespace

std::optional<Code> SideCode(v1::Laterality side) {
  if (side == v1::LATERALITY_UNSPECIFIED) return std::nullopt;
  return Snomed(side == v1::LATERALITY_RIGHT ? dicom::kRight : dicom::kLeft);
}

Code VerdictCode(v1::Verdict verdict) {
  if (verdict == v1::VERDICT_POSSIBLY_BENIGN) return {"BENIGN", kOurScheme, "Possibly benign"};
  if (verdict == v1::VERDICT_POSSIBLY_MALIGNANT) {
    return {"MALIGNANT", kOurScheme, "Possibly malignant"};
  }
  return {"NOT_ASSESSED", kOurScheme, "Not assessed"};
}

Code OutcomeCode(v1::Outcome outcome) {
  if (outcome == v1::OUTCOME_LESIONS_FOUND) return {"FOUND", kOurScheme, "Lesions found"};
  if (outcome == v1::OUTCOME_NO_LESION_FOUND) return {"NONE_FOUND", kOurScheme, "No lesion found"};
  return VerdictCode(v1::VERDICT_NOT_ASSESSED);
}

std::optional<Code> CategoryCode(const std::string& category) {
  static const std::map<std::string, Code> kCid6027 = {
      {"0", {"397138000", "SCT", "0 - Incomplete"}},
      {"1", {"397140005", "SCT", "1 - Negative"}},
      {"2", {"397141009", "SCT", "2 - Benign"}},
      {"3", {"397143007", "SCT", "3 - Probably Benign"}},
      {"4A", {"MA.II.A.5.4A", "BI", "4A - Low suspicion"}},
      {"4B", {"MA.II.A.5.4B", "BI", "4B - Intermediate suspicion"}},
      {"4C", {"MA.II.A.5.4C", "BI", "4C - Moderate suspicion"}},
      {"5", {"397145000", "SCT", "5 - Highly suggestive of malignancy"}},
      {"6", {"MA.II.A.5.6", "BI", "6 - Known biopsy proven malignancy"}}};
  const auto found = kCid6027.find(category);
  return found == kCid6027.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::pair<Code, Code>> CodedFacts(const v1::Finding& finding) {
  std::vector<std::pair<Code, Code>> facts;
  const Code place = {"111014", "DCM", "Clockface or region"};
  if (finding.has_clock())
    facts.emplace_back(place, Snomed(dicom::kClockFace.at(finding.clock() - 1)));
  for (const auto& [name, code] : dicom::kRegionCodes) {
    if (finding.region() == name) facts.emplace_back(place, Snomed(code));
  }
  const v1::Descriptors& terms = finding.descriptors();
  for (const auto& [name, term] : std::vector<std::pair<Code, std::string>>{
           {{"300842002", "SCT", "Shape"}, terms.shape()},
           {{"111354", "DCM", "Orientation"}, terms.orientation()},
           {{"111037", "DCM", "Margins"}, terms.margin()},
           {{"111360", "DCM", "Echo pattern"}, terms.echo_pattern()},
           {{"111366", "DCM", "Posterior acoustic features"}, terms.posterior_features()}}) {
    if (!term.empty()) facts.emplace_back(name, TermCode(term));
  }
  if (const std::string& band = finding.suggested_category(); !band.empty()) {
    facts.emplace_back(Code{"SUGGESTED", kOurScheme, "Suggested category"},
                       Code{"BAND_" + absl::StrReplaceAll(band, {{"-", "_"}}), kOurScheme, band});
  }
  if (const auto category = CategoryCode(finding.category())) {
    facts.emplace_back(kAssessmentCategory, *category);
  }
  return facts;
}

std::vector<std::pair<Code, double>> Lengths(const v1::Finding& finding) {
  std::vector<std::pair<Code, double>> lengths;
  if (const v1::FindingSize& size = finding.size(); finding.has_size()) {
    lengths = {{kLongAxis, size.longest_mm()}, {kShortAxis, size.perpendicular_mm()}};
    if (size.has_orthogonal_mm()) {
      lengths.emplace_back(Code{"103355008", "SCT", "Width"}, size.orthogonal_mm());
    }
    lengths.emplace_back(Code{"121243", "DCM", "Distance from skin"}, size.depth_mm());
  }
  if (finding.has_nipple_distance_mm()) {
    lengths.emplace_back(Code{"121242", "DCM", "Distance from nipple"},
                         finding.nipple_distance_mm());
  }
  if (finding.comparison().has_change_mm()) {
    lengths.emplace_back(Code{"CHANGE", kOurScheme, "Change in long axis since the prior"},
                         finding.comparison().change_mm());
  }
  return lengths;
}

}  // namespace sonofold
