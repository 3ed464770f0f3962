#include "tools/support/dataset/table.h"

#include <ranges>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "common/base/files.h"
#include "common/base/status.h"

namespace sonofold {
namespace {

absl::StatusOr<Table> FindTable(std::string_view text, const std::vector<std::string>& required,
                                const std::vector<std::string>& optional) {
  absl::Status failure = Invalid("no header row with the columns ", absl::StrJoin(required, ", "));
  for (const char separator : {',', ';', '\t', '|'}) {
    absl::StatusOr<std::vector<CsvRow>> rows = ParseCsv(text, separator);
    if (!rows.ok()) {
      failure = rows.status();
      continue;
    }
    for (auto row = rows->begin(); row != rows->end(); ++row) {
      Table table;
      for (const auto& [i, cell] : std::views::enumerate(row->cells)) {
        table.columns.emplace(absl::AsciiStrToLower(cell), i);
      }
      if (!table.columns.contains(required[0]) || table.columns.size() < 2) continue;
      for (const std::string& name : required) {
        if (table.columns.count(name) == 1) continue;
        return Invalid("line ", row->line, ": the header needs exactly one column '", name, "'");
      }
      for (const std::string& name : optional) {
        if (table.columns.count(name) <= 1) continue;
        return Invalid("line ", row->line, ": the header has the column '", name, "' twice");
      }
      table.rows.assign(row + 1, rows->end());
      return table;
    }
  }
  return failure;
}

}  // namespace

std::string Table::Cell(const CsvRow& row, const std::string& column) const {
  const auto found = columns.find(column);
  return found == columns.end() || found->second >= row.cells.size() ? ""
                                                                     : row.cells[found->second];
}

absl::StatusOr<Table> ReadTable(const std::filesystem::path& path,
                                const std::vector<std::string>& required,
                                const std::vector<std::string>& optional) {
  ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
  return About(path.string(), FindTable(text, required, optional));
}

}  // namespace sonofold
