// An examination in words, for its summary and its reports.

#pragma once

#include <string>
#include <utility>
#include <vector>

#include "common/exam/studies.h"

namespace sonofold::exam {

inline bool IsSigned(const Exam& exam) { return !exam.reading().signed_at().empty(); }

// "Finding 2".
std::string NameOf(const v1::Finding& finding);

// These are empty if nothing is known.
std::string PlaceText(
    const v1::Finding& finding);  // "right breast, 10 o'clock, 4 cm from the nipple"
std::string SizeText(const v1::FindingSize& size);  // "12.3 × 8.1 × 9.0 mm"
std::string SizeText(const v1::Finding& finding);   // The same, or in pixels.
std::string ChangeText(const Exam& exam, const v1::Finding& finding);
std::string PlaneText(v1::Plane plane);
std::string DateText(const std::string& dicom_date);  // "2026-01-31"
std::string NameText(const std::string& dicom_name);  // "Family, Given"

// "BI-RADS 4A" if a reader has chosen one, else "suggested BI-RADS 4A" or "not assessed".
std::string CategoryText(const v1::Finding& finding);

// The finding's verdict, or what the reader's category comes to.
v1::Verdict ToneOf(const v1::Finding& finding);

// "Preliminary: …" or "Signed by …".
std::string StatusText(const Exam& exam);

// Their numbers, from 1, each with the reason. A reader's word that one is normal fills the gap.
std::vector<std::pair<int, std::string>> ImagesNotAssessed(const Exam& exam);

// A sentence or two each. If an image was not assessed, the first says so.
std::vector<std::string> SummaryLines(const Exam& exam);

// With a capital and a full stop.
std::string Sentence(std::string words);

}  // namespace sonofold::exam
