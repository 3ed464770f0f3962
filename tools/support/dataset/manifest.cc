#include "tools/support/dataset/manifest.h"

#include <algorithm>
#include <array>
#include <map>
#include <opencv2/core.hpp>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/imaging/codec.h"
#include "common/scan/mask_file.h"
#include "tools/support/dataset/table.h"

namespace sonofold {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<Case> ParseCase(const Table& table, const CsvRow& row, const fs::path& folder) {
  if (row.cells.size() > table.header.size() && !row.cells[table.header.size()].empty()) {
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
             .split = SplitName(table.Cell(row, "split")),
             .notes = NotesIn(table, row),
             .group = table.Cell(row, "group"),
             .patient_as_typed = table.Cell(row, "patient")};
  ASSIGN_OR_RETURN(entry.label, LabelIn(table, row));
  if (entry.image.empty()) return Invalid("the image is missing");
  if (entry.patient.empty()) return Invalid("the patient is missing");
  return entry;
}

}  // namespace

absl::StatusOr<std::vector<Case>> ReadManifest(const fs::path& path,
                                               const std::vector<std::string>& named) {
  ASSIGN_OR_RETURN(const Table table,
                   ReadTable(path, KnownColumns({"image", "patient", "label"}), named));
  std::vector<Case> cases;
  for (const CsvRow& row : table.rows) {
    const std::string place = absl::StrCat(path.string(), ": line ", row.line);
    ASSIGN_OR_RETURN(cases.emplace_back(), About(place, ParseCase(table, row, path.parent_path())));
    cases.back().place = place;
  }
  if (cases.empty()) return Invalid(path.string(), ": no images are listed");
  RETURN_IF_ERROR(CheckCases(cases));
  return cases;
}

absl::Status CheckCases(const std::vector<Case>& cases) {
  if (cases.empty()) return Invalid("no images are listed");
  const bool split = !std::ranges::all_of(cases, &std::string::empty, &Case::split);
  std::map<fs::path, std::string> image_places;
  std::map<std::string, std::string> patient_splits;
  std::map<std::pair<std::string, std::string>, Label> group_labels;
  for (const Case& entry : cases) {
    if (split && entry.split.empty()) return Invalid(entry.place, ": the split is missing");
    if (const auto [first, fresh] = image_places.emplace(entry.image, entry.place); !fresh) {
      return Invalid(entry.place, ": the image is already listed, at ", first->second);
    }
    if (const std::string& own = patient_splits.emplace(entry.patient, entry.split).first->second;
        own != entry.split) {
      return Invalid(entry.place, ": the patient is in two splits, ", own, " and ", entry.split);
    }
    if (!entry.group.empty() &&
        group_labels.emplace(std::pair(entry.patient, entry.group), entry.label).first->second !=
            entry.label) {
      return Invalid(entry.place, ": an earlier image of the same group has another label");
    }
  }
  return absl::OkStatus();
}

std::string ManifestText(const std::vector<Case>& cases, const fs::path& folder) {
  // Starting with a dot, a path can never look like a formula.
  const auto relative = [&](const fs::path& path) {
    return path.empty() ? "" : ("." / fs::relative(path, folder)).string();
  };
  std::string csv =
      "image,mask,source,patient,split,label," + absl::StrJoin(kNotes, ",") + ",group\n";
  for (const Case& entry : cases) {
    std::vector<std::string> cells = {relative(entry.image), relative(entry.mask),
                                      entry.source,          entry.patient_as_typed,
                                      entry.split,           std::string(LabelName(entry.label))};
    for (const char* column : kNotes)
      cells.push_back(entry.notes.contains(column) ? entry.notes.at(column) : "");
    cells.push_back(entry.group);
    csv += CsvLine(cells);
  }
  return csv;
}

absl::Status CheckHasMasks(const std::vector<Case>& cases, std::string_view user) {
  const auto lacking = std::ranges::find_if(cases, &Case::LacksMask);
  return lacking == cases.end()
             ? absl::OkStatus()
             : Invalid(lacking->place, ": the mask is missing, and ", user, " needs one");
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
