#include "tools/support/result_table.h"

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/base/files.h"
#include "common/base/sha256.h"
#include "common/base/status.h"
#include "tools/support/dataset/csv.h"

namespace sonofold {
namespace {

// It tells a table that we wrote, and that nobody has edited since, from any other file.
std::filesystem::path SealPath(const std::filesystem::path& table) {
  return table.parent_path() / ("." + table.filename().string() + ".sha256");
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
    if (ReadFile(SealPath(table.path_)).value_or("") !=
        table.Seal(ReadFile(table.path_).value_or("")))
      continue;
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

std::string ResultTable::Seal(const std::string& text) const {
  return Sha256(absl::StrCat(CsvLine(header_), CsvLine(inputs_), text));
}

absl::Status ResultTable::Write() const {
  const std::string text = CsvLine(header_) + absl::StrJoin(lines_, "");
  RETURN_IF_ERROR(WriteFile(SealPath(path_), Seal(text)));
  return WriteFile(path_, text);
}

std::string NumberCell(bool known, double value, int decimals) {
  return known ? absl::StrFormat("%.*f", decimals, value) : "";
}

}  // namespace sonofold
