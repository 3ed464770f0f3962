#include "tools/support/dataset/table.h"

#include <utf8_validity.h>

#include <algorithm>
#include <ranges>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/files.h"
#include "common/base/plain_spaces.h"
#include "common/base/status.h"

namespace sonofold {
namespace {

using Settled = std::map<std::string, std::string>;  // Headers, by the columns' names.

absl::StatusOr<std::string> ReadSheetText(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  if (bytes.starts_with("PK\3\4") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
    return Invalid(path.string(), ": it is a workbook; save its sheet as CSV UTF-8");
  }
  if (bytes.contains('\0') || !utf8_range::IsStructurallyValid(bytes)) {
    return Invalid(path.string(), ": it is not UTF-8 text; save it as CSV UTF-8");
  }
  return WithPlainSpaces(absl::StripPrefix(bytes, "\xEF\xBB\xBF"));
}

// The cells that may head the column. One that has its very name beats the rest.
std::vector<size_t> Candidates(const Column& column, const std::vector<std::string>& cells,
                               const Settled& settled) {
  std::vector<size_t> exact;
  std::vector<size_t> others;
  const auto told = settled.find(column.name);
  for (const auto& [i, cell] : std::views::enumerate(cells)) {
    const std::string plain = Plain(cell.substr(0, cell.find_first_of("([")));
    if (told != settled.end()) {
      if (absl::EqualsIgnoreCase(cell, told->second)) exact.push_back(i);
    } else if (!std::ranges::any_of(settled, [&](const auto& one) {
                 return absl::EqualsIgnoreCase(cell, one.second);
               })) {
      if (plain == Plain(column.name)) exact.push_back(i);
      if (std::ranges::contains(column.aliases, plain)) others.push_back(i);
    }
  }
  return exact.empty() ? others : exact;
}

absl::StatusOr<Table> TableUnder(const CsvRow& header, const std::vector<Column>& columns,
                                 const Settled& settled) {
  Table table{.header = header.cells};
  for (const Column& column : columns) {
    const std::vector<size_t> found = Candidates(column, header.cells, settled);
    const std::string advice = absl::StrCat("; say which with --column ", column.name, "=HEADER");
    if (found.size() > 1) {
      return Invalid("line ", header.line, ": '", header.cells[found[0]], "' and '",
                     header.cells[found[1]], "' could both be the ", column.name, advice);
    }
    if (!found.empty()) {
      table.columns[column.name] = found[0];
    } else if (settled.contains(column.name) && !settled.at(column.name).empty()) {
      return Invalid("line ", header.line, ": there is no column '", settled.at(column.name), "'");
    } else if (column.required) {
      return Invalid("line ", header.line, ": no column is plainly the ", column.name, advice);
    }
  }
  return table;
}

absl::StatusOr<Table> FindTable(std::string_view text, const std::vector<Column>& columns,
                                const Settled& settled) {
  auto required =
      columns | std::views::filter(&Column::required) | std::views::transform(&Column::name);
  absl::Status failure = Invalid("no header row with the columns ",
                                 absl::StrJoin(std::ranges::to<std::vector>(required), ", "),
                                 "; name yours with --column NAME=HEADER");
  for (const char separator : {',', ';', '\t', '|'}) {
    absl::StatusOr<std::vector<CsvRow>> rows = ParseCsv(text, separator);
    if (!rows.ok()) {
      failure = rows.status();
      continue;
    }
    const auto header = std::ranges::find_if(*rows, [&](const CsvRow& row) {
      return std::ranges::count_if(columns, [&](const Column& column) {
               return !Candidates(column, row.cells, settled).empty();
             }) >= 2;
    });
    if (header == rows->end()) continue;
    ASSIGN_OR_RETURN(Table table, TableUnder(*header, columns, settled));
    table.rows.assign(header + 1, rows->end());
    return table;
  }
  return failure;
}

}  // namespace

std::string Plain(std::string_view text) {
  return absl::AsciiStrToLower(
      std::ranges::to<std::string>(text | std::views::filter(absl::ascii_isalnum)));
}

std::string Table::Cell(const CsvRow& row, const std::string& column) const {
  const auto found = columns.find(column);
  return found == columns.end() || found->second >= row.cells.size() ? ""
                                                                     : row.cells[found->second];
}

absl::StatusOr<Table> ReadTable(const std::filesystem::path& path, std::vector<Column> columns,
                                const std::vector<std::string>& named) {
  Settled settled;
  for (const std::string& one : named) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(one, absl::MaxSplits('=', 1));
    if (!one.contains('=') || !std::ranges::contains(columns, parts.first, &Column::name)) {
      return Invalid("--column takes NAME=HEADER, where NAME is one of ",
                     absl::StrJoin(columns | std::views::transform(&Column::name), ", "));
    }
    settled.insert(parts);
    if (parts.second.empty())
      std::erase_if(columns, [&](const Column& column) {
        return column.name == parts.first && !column.required;
      });
  }
  ASSIGN_OR_RETURN(const std::string text, ReadSheetText(path));
  return About(path.string(), FindTable(text, columns, settled));
}

}  // namespace sonofold
