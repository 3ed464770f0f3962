#include "common/exam/words.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/lesion/drawing/overlay.h"

namespace sonofold::exam {
namespace {

std::string JoinKnown(std::vector<std::string> parts, std::string_view separator) {
  std::erase(parts, "");
  return absl::StrJoin(parts, separator);
}

std::string Count(int64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string GapsText(const Exam& exam) {
  const auto gaps = ImagesNotAssessed(exam);
  if (gaps.empty()) return "";
  return absl::StrCat("INCOMPLETE: the software could not assess ", gaps.size(), " of ",
                      Count(exam.images_size(), "image"), " (number ",
                      absl::StrJoin(gaps | std::views::keys, ", "), ").");
}

std::string CountText(const Exam& exam) {
  const int64_t images = std::ranges::count(exam.images(), false, &v1::ExamImage::other_kind);
  if (images == 0) return "There is no ultrasound image to assess.";
  if (!exam.findings().empty()) {
    return absl::StrCat(Count(exam.findings_size(), "finding"), " in ", Count(images, "image"),
                        ".");
  }
  if (IsSigned(exam)) return absl::StrCat("No finding in ", Count(images, "image"), ".");
  if (exam.outcome() == v1::OUTCOME_NOT_ASSESSED) return "A lesion is not ruled out.";
  return absl::StrCat("Nothing was outlined in ", Count(images, "image"),
                      "; that does not rule a lesion out.");
}

}  // namespace

std::string NameOf(const v1::Finding& finding) {
  return absl::StrCat("Finding ", finding.number());
}

std::string PlaceText(const v1::Finding& finding) {
  std::vector<std::string> parts;
  if (finding.laterality() != v1::LATERALITY_UNSPECIFIED) {
    parts.emplace_back(finding.laterality() == v1::LATERALITY_RIGHT ? "right breast"
                                                                    : "left breast");
  }
  if (finding.has_clock()) {
    parts.push_back(absl::StrCat(finding.clock(), finding.half_past() ? ":30" : "", " o'clock"));
  }
  parts.push_back(finding.region());
  if (finding.has_nipple_distance_mm()) {
    parts.push_back(absl::StrCat(finding.nipple_distance_mm() / 10, " cm from the nipple"));
  }
  return JoinKnown(parts, ", ");
}

std::string SizeText(const v1::FindingSize& size) {
  if (size.longest_mm() == 0) return "";
  return absl::StrFormat(
      "%s%.1f × %.1f%s mm", size.cut_off() ? "at least " : "", size.longest_mm(),
      size.perpendicular_mm(),
      size.has_orthogonal_mm() ? absl::StrFormat(" × %.1f", size.orthogonal_mm()) : "");
}

std::string SizeText(const v1::Finding& finding) {
  if (finding.has_size() || finding.views().empty()) return SizeText(finding.size());
  return sonofold::SizeText(finding.views(0).lesion());
}

std::string ChangeText(const Exam& exam, const v1::Finding& finding) {
  if (!exam.has_prior()) return "";
  const std::string date = DateText(exam.prior().date());
  const std::string prior = date.empty() ? "the prior" : "the study of " + date;
  if (!finding.has_comparison()) return "not matched in " + prior;
  const v1::Comparison& comparison = finding.comparison();
  return JoinKnown({absl::StrCat("finding ", comparison.number(), " in ", prior),
                    comparison.has_size() ? "then " + SizeText(comparison.size()) : "",
                    comparison.has_change_mm()
                        ? absl::StrFormat("longest axis %+.1f mm (%+.0f%%)", comparison.change_mm(),
                                          comparison.change_percent())
                        : ""},
                   ", ");
}

std::string PlaneText(v1::Plane plane) {
  if (plane == v1::PLANE_UNSPECIFIED || !v1::Plane_IsValid(plane)) return "";
  return absl::AsciiStrToLower(v1::Plane_Name(plane).substr(std::size("PLANE")));
}

std::string DateText(const std::string& dicom_date) {
  if (dicom_date.size() != 8 || !std::ranges::all_of(dicom_date, absl::ascii_isdigit)) {
    return dicom_date;
  }
  return absl::StrCat(dicom_date.substr(0, 4), "-", dicom_date.substr(4, 2), "-",
                      dicom_date.substr(6));
}

std::string NameText(const std::string& dicom_name) {
  std::vector<std::string> scripts;
  for (const std::string_view script : absl::StrSplit(dicom_name, '=')) {
    std::vector<std::string> parts = absl::StrSplit(script, '^');
    const std::string family = std::exchange(parts[0], "");
    scripts.push_back(JoinKnown({family, JoinKnown(parts, " ")}, ", "));
  }
  return JoinKnown(scripts, " / ");
}

std::string CategoryText(const v1::Finding& finding) {
  if (!finding.category().empty()) return "BI-RADS " + finding.category();
  if (finding.suggested_category().empty()) return "not assessed";
  return "suggested BI-RADS " + finding.suggested_category();
}

v1::Verdict ToneOf(const v1::Finding& finding) {
  const std::string& category = finding.category();
  if (category.empty()) return finding.verdict();
  if (category == "0") return v1::VERDICT_NOT_ASSESSED;
  return category == "2" || category == "3" ? v1::VERDICT_POSSIBLY_BENIGN
                                            : v1::VERDICT_POSSIBLY_MALIGNANT;
}

std::string StatusText(const Exam& exam) {
  if (IsSigned(exam)) {
    return absl::StrCat("Signed by ", exam.reading().reader(), " at ", exam.reading().signed_at());
  }
  return exam.has_reading() ? "Preliminary: a reader's draft, not signed"
                            : "Preliminary: computer-generated, and not read by a person";
}

std::vector<std::pair<int, std::string>> ImagesNotAssessed(const Exam& exam) {
  std::vector<std::pair<int, std::string>> gaps;
  for (const auto& [index, image] : std::views::enumerate(exam.images())) {
    if (image.not_assessed_reason().empty() || image.other_kind() ||
        std::ranges::contains(exam.reading().normal_image_ids(), image.id())) {
      continue;
    }
    gaps.emplace_back(index + 1, image.not_assessed_reason());
  }
  return gaps;
}

std::vector<std::string> SummaryLines(const Exam& exam) {
  std::vector<std::string> sentences = {GapsText(exam), CountText(exam)};
  for (const v1::Finding& finding : exam.findings()) {
    const std::string place = PlaceText(finding);
    sentences.push_back(absl::StrCat(
        NameOf(finding), ": ",
        JoinKnown(
            {place.empty() ? "place unknown" : place, SizeText(finding), CategoryText(finding),
             ChangeText(exam, finding), absl::StrJoin(finding.cautions(), "; ")},
            "; "),
        "."));
  }
  if (const int unmatched = exam.unmatched_prior_findings_size(); unmatched > 0) {
    sentences.push_back(
        absl::StrCat("Of the prior, ", Count(unmatched, "finding"), " had no match."));
  }
  if (!exam.reading().category().empty()) {
    sentences.push_back(absl::StrCat("Overall: BI-RADS ", exam.reading().category(), "."));
  }
  std::erase(sentences, "");
  return sentences;
}

std::string Sentence(std::string words) {
  if (words.empty()) return words;
  words[0] = absl::ascii_toupper(words[0]);
  return words.ends_with('.') ? words : words + ".";
}

}  // namespace sonofold::exam
