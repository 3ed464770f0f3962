#include "tools/support/dataset/cells.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"

namespace sonofold {
namespace {

bool IsOneOf(const std::string& word, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, word);
}

// What 1 or "yes" means under that header, if the header says.
std::optional<Label> MeaningOfYes(const std::string& header) {
  const std::string plain = Plain(header);
  const bool legend = plain.contains("benign") && plain.contains("malignant");
  // In "0=benign, 1=malignant" and in "benign=0, malignant=1" alike, the orders go together.
  if (legend && plain.contains('0') && plain.contains('1')) {
    return (plain.find('0') < plain.find('1')) == (plain.rfind("benign") < plain.rfind("malignant"))
               ? Label::kMalignant
               : Label::kBenign;
  }
  if (legend) return std::nullopt;
  if (plain.contains("1malignant")) return Label::kMalignant;
  const std::string name = Plain(header.substr(0, header.find_first_of("([")));
  if (IsOneOf(name, {"malignant", "malignancy", "ismalignant", "cancer", "iscancer"}))
    return Label::kMalignant;
  return name == "benign" || plain.contains("1benign") ? std::optional(Label::kBenign)
                                                       : std::nullopt;
}

std::string CategoryName(const std::string& cell) {
  const std::string plain = Plain(absl::StripSuffix(absl::StripSuffix(cell, ".0"), ",0"));
  std::string_view rest = absl::StripPrefix(absl::StripPrefix(plain, "birads"), "category");
  for (const auto& [numeral, digit] :
       {std::pair("iii", "3"), {"ii", "2"}, {"iv", "4"}, {"vi", "6"}, {"v", "5"}, {"i", "1"}}) {
    if (rest.size() <= 3 && absl::ConsumePrefix(&rest, numeral)) return absl::StrCat(digit, rest);
  }
  // "3/4" must stay what it is, and not become 34.
  return rest.size() == 1 || (rest.size() == 2 && absl::ascii_isalpha(rest[1]))
             ? std::string(rest)
             : absl::AsciiStrToLower(cell);
}

}  // namespace

std::string_view LabelName(Label label) {
  return std::array{"normal", "benign", "malignant"}[std::to_underlying(label)];
}

std::vector<Column> KnownColumns(const std::vector<std::string>& required) {
  std::vector<Column> columns = {
      {"image",
       false,
       {"file", "filename", "imagefile", "imagefilename", "imagename", "imagepath", "path"}},
      {"mask", false, {"maskfile", "maskfilename", "maskpath", "segmentation"}},
      {"patient",
       false,
       {"patientid", "patientno", "patientnumber", "patid", "pid", "mrn", "subject", "subjectid"}},
      {"accession", false, {"accessionnumber", "accessionno", "accno"}},
      {"side", false, {"laterality"}},
      {"label",
       false,
       {"pathology", "pathologyresult", "diagnosis", "result", "outcome", "class", "classification",
        "malignant", "malignancy", "ismalignant", "cancer", "iscancer", "benign",
        "benignmalignant"}},
      {"group"},
      {"source", false, {"site", "hospital"}},
      {"split", false, {"set", "subset", "partition"}},
      {kBirads, false, {"biradscategory", "biradsscore", "usbirads"}},
      {kHistology, false, {"histopathology", "histologictype", "histologicaltype"}},
      {kScanner, false, {"device", "machine"}},
      {kMarks},
      {kSizeMm},
      {kMmPerPixel}};
  for (const char* name : kDescriptors) columns.push_back({name});
  for (Column& column : columns) column.required = std::ranges::contains(required, column.name);
  return columns;
}

absl::StatusOr<Label> LabelIn(const Table& table, const CsvRow& row) {
  return LabelOf(table.Cell(row, "label"), table.header[table.columns.at("label")]);
}

absl::StatusOr<Label> LabelOf(const std::string& cell, const std::string& header) {
  const std::string word = absl::AsciiStrToLower(absl::StripSuffix(cell, ".0"));
  if (IsOneOf(word, {"benign", "b"})) return Label::kBenign;
  if (IsOneOf(word, {"malignant", "m"})) return Label::kMalignant;
  if (word == "normal") return Label::kNormal;
  const bool yes = IsOneOf(word, {"1", "yes", "y", "true"});
  if (!yes && !IsOneOf(word, {"0", "no", "n", "false"})) {
    return Invalid("the label is '", cell, "'; it must be benign, malignant or normal");
  }
  const std::optional<Label> meaning = MeaningOfYes(header);
  if (!meaning) {
    return Invalid("the header '", header, "' does not say what '", cell,
                   "' means; call the column Malignant, or write benign and malignant");
  }
  return yes == (meaning == Label::kMalignant) ? Label::kMalignant : Label::kBenign;
}

Notes NotesIn(const Table& table, const CsvRow& row) {
  Notes notes;
  for (const char* column : kNotes) notes[column] = absl::AsciiStrToLower(table.Cell(row, column));
  notes[kBirads] = CategoryName(notes[kBirads]);
  return notes;
}

std::string SplitName(std::string_view cell) {
  const std::string word(absl::StripSuffix(Plain(cell), "set"));
  if (IsOneOf(word, {"train", "training"})) return "train";
  return IsOneOf(word, {"test", "testing"}) ? "test" : absl::AsciiStrToLower(cell);
}

double NumberIn(const std::string& cell) {
  double value = 0;
  return absl::SimpleAtod(absl::StrReplaceAll(cell, {{",", "."}, {"mm", ""}}), &value) &&
                 value > 0 && std::isfinite(value)
             ? value
             : NAN;
}

}  // namespace sonofold
