// The columns of a hospital's spreadsheet, and the ways in which people fill them.

#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tools/support/dataset/table.h"

namespace sonofold {

enum class Label : uint8_t { kNormal, kBenign, kMalignant };

std::string_view LabelName(Label label);

inline constexpr const char* kBirads = "birads";
inline constexpr const char* kHistology = "histology";
inline constexpr const char* kScanner = "scanner";
inline constexpr const char* kMarks = "marks";
inline constexpr const char* kSizeMm = "size_mm";
inline constexpr const char* kMmPerPixel = "mm_per_pixel";
inline constexpr std::array kDescriptors = {"shape", "margin", "echo_pattern",
                                            "posterior_features"};
// Optional columns that only describe a case.
inline constexpr std::array kNotes = {
    kBirads,     kHistology,      kScanner,        kMarks,          kSizeMm,
    kMmPerPixel, kDescriptors[0], kDescriptors[1], kDescriptors[2], kDescriptors[3]};
using Notes = std::map<std::string, std::string>;

// All that a manifest or a spreadsheet may have, of which those are required.
std::vector<Column> KnownColumns(const std::vector<std::string>& required);

// Under that header, which may say what 0 and 1 mean.
absl::StatusOr<Label> LabelOf(const std::string& cell, const std::string& header);
absl::StatusOr<Label> LabelIn(const Table& table, const CsvRow& row);

// In lower case. A category is such as "4b", however it was typed.
Notes NotesIn(const Table& table, const CsvRow& row);

// In lower case, and "train" or "test" for any word that means that.
std::string SplitName(std::string_view cell);

// A positive number, with a decimal point or comma and perhaps "mm"; else NaN.
double NumberIn(const std::string& cell);

}  // namespace sonofold
