// A CSV file with a header, as spreadsheets save it.

#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/support/dataset/csv.h"

namespace sonofold {

// Letters and digits alone, in lower case.
std::string Plain(std::string_view text);

struct Column {
  std::string name;
  bool required = false;
  std::vector<std::string> aliases;  // Other headers for it, as Plain gives them.
};

struct Table {
  std::map<std::string, size_t> columns;  // By Column::name.
  std::vector<std::string> header;
  std::vector<CsvRow> rows;

  // Empty if the column or the cell is absent.
  std::string Cell(const CsvRow& row, const std::string& column) const;
};

// The header is the first row that, with some separator, has two of the columns. What it has in
// brackets does not count. Each of `named` is a user's NAME=HEADER, which settles a column.
absl::StatusOr<Table> ReadTable(const std::filesystem::path& path, std::vector<Column> columns,
                                const std::vector<std::string>& named = {});

}  // namespace sonofold
