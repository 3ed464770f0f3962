#include "tools/support/dataset/csv.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"

namespace sonofold {
namespace {

// Takes one cell off the front of `text`, up to the next separator or line break.
absl::StatusOr<std::string> TakeCell(std::string_view& text, char separator) {
  std::string cell;
  while (absl::ConsumePrefix(&text, " ")) {
  }
  while (absl::ConsumePrefix(&text, "\"")) {
    const size_t closing = text.find('"');
    if (closing == std::string_view::npos) return Invalid("a quotation mark is never closed");
    cell += text.substr(0, closing);
    text.remove_prefix(closing + 1);
    if (text.starts_with('"')) cell += '"';  // Doubled: it stands for itself, and reopens.
  }
  const size_t end = std::min(text.find_first_of(std::string{separator, '\n'}), text.size());
  cell += text.substr(0, end);
  text.remove_prefix(end);
  return cell;
}

}  // namespace

absl::StatusOr<std::vector<CsvRow>> ParseCsv(std::string_view text, char separator) {
  std::vector<CsvRow> rows;
  for (int line = 1; !text.empty(); ++line) {
    CsvRow row{.line = line};
    do {
      ASSIGN_OR_RETURN(const std::string cell,
                       About(absl::StrCat("line ", line), TakeCell(text, separator)));
      line += static_cast<int>(std::ranges::count(cell, '\n'));
      row.cells.emplace_back(absl::StripAsciiWhitespace(cell));
    } while (absl::ConsumePrefix(&text, {&separator, 1}));
    absl::ConsumePrefix(&text, "\n");
    if (!std::ranges::all_of(row.cells, &std::string::empty)) rows.push_back(std::move(row));
  }
  return rows;
}

std::string CsvText(std::string_view text) {
  const bool formula = text.find_first_of("=+-@\t\r") == 0;
  return absl::StrCat("\"", formula ? "'" : "", absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"");
}

std::string CsvLine(const std::vector<std::string>& cells) {
  return absl::StrJoin(cells, ",",
                       [](std::string* line, const std::string& cell) {
                         const bool negative_number =
                             cell.size() > 1 && cell[0] == '-' &&
                             cell.find_first_not_of("0123456789.", 1) == std::string::npos;
                         *line += cell.empty() || negative_number ? cell : CsvText(cell);
                       }) +
         "\n";
}

}  // namespace sonofold
