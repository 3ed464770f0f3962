#include "tools/support/dataset/manifest.h"

#include <algorithm>
#include <array>
#include <map>
#include <opencv2/core.hpp>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/imaging/codec.h"
#include "common/scan/mask_file.h"
#include "tools/support/dataset/table.h"

namespace sonofold {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<Label> ParseLabel(const std::string& text) {
  const std::string word = absl::AsciiStrToLower(text);
  for (const Label label : {Label::kNormal, Label::kBenign, Label::kMalignant}) {
    if (word == LabelName(label)) return label;
  }
  return Invalid("the label is '", text, "'; it must be benign, malignant or normal");
}

absl::StatusOr<Case> ParseCase(const Table& table, const CsvRow& row, const fs::path& folder) {
  if (row.cells.size() > table.columns.size() && !row.cells[table.columns.size()].empty()) {
    return Invalid("more cells than the header has; quote any cell that holds the separator");
  }
  const auto path = [&](const char* column) {
    const std::string cell = absl::StrReplaceAll(table.Cell(row, column), {{"\\", "/"}});
    return cell.empty() ? fs::path() : (folder / cell).lexically_normal();
  };
  Case entry{.image = path("image"),
             .mask = path("mask"),
             .patient = absl::AsciiStrToLower(table.Cell(row, "patient")),
             .source = absl::AsciiStrToLower(table.Cell(row, "source")),
             .split = absl::AsciiStrToLower(table.Cell(row, "split"))};
  ASSIGN_OR_RETURN(entry.label, ParseLabel(table.Cell(row, "label")));
  for (const char* column : kNotes) {
    entry.notes[column] = absl::AsciiStrToLower(table.Cell(row, column));
  }
  if (std::string& birads = entry.notes[kBirads]; birads.ends_with(".0"))
    birads.resize(birads.size() - 2);
  if (entry.image.empty()) return Invalid("the image is missing");
  if (entry.patient.empty()) return Invalid("the patient is missing");
  if (entry.split.empty() && table.columns.contains("split")) {
    return Invalid("the split is missing");
  }
  return entry;
}

}  // namespace

std::string_view LabelName(Label label) {
  return std::array{"normal", "benign", "malignant"}[std::to_underlying(label)];
}

absl::StatusOr<std::vector<Case>> ReadManifest(const fs::path& path, Masks masks) {
  std::vector<std::string> optional = {"source", "split"};
  optional.append_range(kNotes);
  std::vector<std::string> required = {"image", "patient", "label"};
  (masks == Masks::kRequired ? required : optional).emplace_back("mask");
  ASSIGN_OR_RETURN(const Table table, ReadTable(path, required, optional));
  std::vector<Case> cases;
  std::map<fs::path, int> image_lines;
  std::map<std::string, std::string> patient_splits;
  for (const CsvRow& row : table.rows) {
    const std::string place = absl::StrCat(path.string(), ": line ", row.line);
    ASSIGN_OR_RETURN(Case entry, About(place, ParseCase(table, row, path.parent_path())));
    if (masks == Masks::kRequired && entry.LacksMask())
      return Invalid(place, ": the mask is missing");
    if (const auto [first, fresh] = image_lines.emplace(entry.image, row.line); !fresh) {
      return Invalid(place, ": the image is already listed on line ", first->second);
    }
    const std::string& split = patient_splits.emplace(entry.patient, entry.split).first->second;
    if (split != entry.split) {
      return Invalid(place, ": the patient is in two splits, ", split, " and ", entry.split);
    }
    entry.place = place;
    cases.push_back(std::move(entry));
  }
  if (cases.empty()) return Invalid(path.string(), ": no images are listed");
  return cases;
}

absl::StatusOr<cv::Mat> ReadTrueMask(const Case& entry, cv::Size image_size) {
  if (entry.mask.empty()) return cv::Mat(cv::Mat::zeros(image_size, CV_8U));
  ASSIGN_OR_RETURN(const std::string file, ReadFile(entry.mask));
  ASSIGN_OR_RETURN(cv::Mat mask, About(entry.mask.string(), ReadMaskFile(file)));
  RETURN_IF_ERROR(CheckMaskSize(mask.size(), image_size));
  if (cv::hasNonZero(mask) == (entry.label == Label::kNormal)) {
    return Invalid(entry.label == Label::kNormal
                       ? "the label is normal, but the mask marks a lesion"
                       : "the label names a lesion, but the mask is empty");
  }
  return mask;
}

}  // namespace sonofold
