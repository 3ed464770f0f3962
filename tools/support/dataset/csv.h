#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace sonofold {

struct CsvRow {
  int line = 0;                    // Where the row starts, from 1.
  std::vector<std::string> cells;  // Unquoted, and without surrounding space.
};

// Reads RFC 4180 text whose lines end in a line feed. Rows whose cells are all empty are left out.
absl::StatusOr<std::vector<CsvRow>> ParseCsv(std::string_view text, char separator);

// `text` as a cell that a spreadsheet shows as text, and never takes for a formula.
std::string CsvText(std::string_view text);

// Such cells, and the end of the line.
std::string CsvLine(const std::vector<std::string>& cells);

}  // namespace sonofold
