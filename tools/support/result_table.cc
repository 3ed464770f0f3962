#include "tools/support/result_table.h"

#include <ranges>
#include <set>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "tools/support/dataset/csv.h"

namespace sonofold {
namespace {

bool IsTableOf(const std::string& text, const std::vector<std::string>& header,
               const std::vector<std::string>& inputs) {
  const absl::StatusOr<std::vector<CsvRow>> rows = ParseCsv(text, ',');
  if (!rows.ok() || !text.starts_with(CsvLine(header))) return false;
  std::set<std::string> listed;
  for (const CsvRow& row : *rows | std::views::drop(1)) listed.insert(row.cells[0]);
  return listed == std::ranges::to<std::set>(inputs);
}

}  // namespace

absl::StatusOr<ResultTable> ResultTable::Claim(const std::filesystem::path& folder,
                                               const std::vector<std::string>& header,
                                               const std::vector<std::string>& inputs) {
  ResultTable table;
  table.header_ = header;
  table.inputs_ = inputs;
  table.lines_.resize(inputs.size());
  for (int n = 1;; ++n) {
    table.path_ = folder / (n == 1 ? "results.csv" : absl::StrCat("results-", n, ".csv"));
    if (!std::filesystem::exists(std::filesystem::symlink_status(table.path_))) return table;
    if (!IsTableOf(ReadFile(table.path_).value_or(""), header, inputs)) continue;
    if (std::remove(table.path_.c_str()) != 0)
      return absl::ErrnoToStatus(errno, table.path_.string());
    return table;
  }
}

void ResultTable::Add(size_t input, std::vector<std::string> cells) {
  cells.insert(cells.begin(), inputs_[input]);
  cells.resize(header_.size());
  lines_[input] += CsvLine(cells);
}

absl::Status ResultTable::Write() const {
  return WriteFile(path_, CsvLine(header_) + absl::StrJoin(lines_, ""));
}

std::string NumberCell(bool known, double value, int decimals) {
  return known ? absl::StrFormat("%.*f", decimals, value) : "";
}

}  // namespace sonofold
