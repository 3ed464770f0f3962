// A CSV file with a header, as spreadsheets save it.

#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/support/dataset/csv.h"

namespace sonofold {

struct Table {
  std::multimap<std::string, size_t> columns;  // By lower-case name.
  std::vector<CsvRow> rows;

  // Empty if the column or the cell is absent.
  std::string Cell(const CsvRow& row, const std::string& column) const;
};

// Names are in lower case. The header is the first row that, with some separator, has the first
// required name among others. It must have each required name once, and no optional one twice.
absl::StatusOr<Table> ReadTable(const std::filesystem::path& path,
                                const std::vector<std::string>& required,
                                const std::vector<std::string>& optional = {});

}  // namespace sonofold
