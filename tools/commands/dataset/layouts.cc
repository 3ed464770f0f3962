#include "tools/commands/dataset/layouts.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "tools/support/dataset/manifest.h"
#include "tools/support/dataset/table.h"

namespace sonofold {
namespace {

namespace fs = std::filesystem;

// The default bundle's figures are on these.
const std::set<std::string> kBusBraTestFolds = {"1", "2"};
const std::set<std::string> kUclmTestPatients = {"CAWI", "CHSP", "ELCO", "KIFO",
                                                 "MENE", "ORPE", "PAGY", "VITR"};
// The masks of the one do not fit its images, and the other's images are duplicates.
const std::set<std::string> kUclmDroppedPatients = {"HESN", "CHCO"};

const std::map<std::string, std::string> kBreastNotes = {
    {kBirads, "birads"},
    {kHistology, "diagnosis"},
    {"shape", "shape"},
    {"margin", "margin"},
    {"echo_pattern", "echogenicity"},
    {"posterior_features", "posterior_features"}};

}  // namespace

Listing ListBusBra(const fs::path& folder) {
  ASSIGN_OR_RETURN(
      const Table data,
      ReadTable(folder / "bus_data.csv",
                {{"id", true}, {"case", true}, {"pathology", true}, {"birads"}, {"histology"}}));
  ASSIGN_OR_RETURN(const Table folds,
                   ReadTable(folder / "10-fold-cv.csv", {{"id", true}, {"kfold", true}}));
  std::set<std::string> test_images;
  for (const CsvRow& row : folds.rows) {
    if (kBusBraTestFolds.contains(folds.Cell(row, "kfold"))) {
      test_images.insert(folds.Cell(row, "id"));
    }
  }
  std::vector<Listed> cases;
  for (const CsvRow& row : data.rows) {
    const std::string id = data.Cell(row, "id");
    cases.push_back(
        {.image = folder / "Images" / (id + ".png"),
         .masks = {folder / "Masks" / (absl::StrReplaceAll(id, {{"bus_", "mask_"}}) + ".png")},
         .source = "busbra",
         .patient = data.Cell(row, "case"),
         .label = data.Cell(row, "pathology"),
         .split = test_images.contains(id) ? "test" : "train",
         .notes = {{kBirads, data.Cell(row, "birads")},
                   {kHistology, data.Cell(row, "histology")}}});
  }
  return cases;
}

Listing ListBusUclm(const fs::path& folder) {
  ASSIGN_OR_RETURN(const Table info,
                   ReadTable(folder / "INFO.csv", {{"image", true}, {"label", true}, {"marks"}}));
  std::vector<Listed> cases;
  for (const CsvRow& row : info.rows) {
    const fs::path name = fs::path(info.Cell(row, "image")).replace_extension(".png");
    const std::string patient = name.string().substr(0, 4);
    if (kUclmDroppedPatients.contains(patient)) continue;
    cases.push_back({.image = folder / "images" / name,
                     .masks = {folder / "masks" / name},
                     .source = "uclm",
                     .patient = patient,
                     .label = info.Cell(row, "label"),
                     .split = kUclmTestPatients.contains(patient) ? "test" : "train",
                     .notes = {{kMarks, info.Cell(row, "marks")}}});
  }
  return cases;
}

Listing ListBreast(const fs::path& sheet) {
  if (fs::is_directory(sheet) || sheet.extension() == ".xlsx") {
    return Invalid("save BrEaST's workbook as CSV in the folder of its images, and name that file");
  }
  ASSIGN_OR_RETURN(const Table data, ReadTable(sheet, {{"caseid", true},
                                                       {"image_filename", true},
                                                       {"mask_tumor_filename", true},
                                                       {"mask_other_filename", true},
                                                       {"classification", true},
                                                       {"mask_other_filename"},
                                                       {"birads"},
                                                       {"diagnosis"},
                                                       {"shape"},
                                                       {"margin"},
                                                       {"echogenicity"},
                                                       {"posterior_features"}}));
  std::vector<Listed> cases;
  for (const CsvRow& row : data.rows) {
    Listed& entry =
        cases.emplace_back(Listed{.image = sheet.parent_path() / data.Cell(row, "image_filename"),
                                  .source = "breast",
                                  .patient = data.Cell(row, "caseid"),
                                  .label = data.Cell(row, "classification"),
                                  .split = "external"});
    for (const auto& [ours, theirs] : kBreastNotes) {
      const std::string cell = data.Cell(row, theirs);
      if (cell != "not applicable") entry.notes[ours] = cell;
    }
    const std::string masks =
        data.Cell(row, "mask_tumor_filename") + "&" + data.Cell(row, "mask_other_filename");
    for (const std::string_view name : absl::StrSplit(masks, '&', absl::SkipWhitespace())) {
      entry.masks.push_back(sheet.parent_path() / absl::StripAsciiWhitespace(name));
    }
  }
  return cases;
}

Listing ListFolders(const fs::path& folder, const std::string& split) {
  std::error_code error;
  const std::set<fs::path> paths(fs::recursive_directory_iterator(folder, error), {});
  if (error) return absl::ErrnoToStatus(error.value(), folder.string());
  std::map<fs::path, Listed> by_stem;
  for (const fs::path& path : paths) {
    const fs::path within = path.lexically_relative(folder);
    const std::vector<std::string> parts(within.begin(), within.end());
    const bool hidden =
        std::ranges::any_of(parts, [](const std::string& part) { return part.starts_with('.'); });
    if (hidden || parts.size() == 1 || fs::is_directory(path) || path.extension() == ".db") {
      continue;
    }
    if (parts.size() != 3)
      return Invalid(
          path.string(),
          ": images must lie in LABEL/PATIENT/, so that no patient is on both sides of a split");

    const std::string stem = path.stem();
    const size_t mask = absl::AsciiStrToLower(stem).rfind("_mask");
    Listed& entry = by_stem[path.parent_path() / stem.substr(0, mask)];
    if (mask != std::string::npos) {
      entry.masks.push_back(path);
    } else if (entry.image.empty()) {
      entry = {path, entry.masks, fs::canonical(folder).filename(), parts[1], parts[0], split};
    } else {
      return Invalid(path.string(),
                     ": another image has the same name, so a mask could be of either");
    }
  }
  std::vector<Listed> cases;
  for (const auto& [stem, entry] : by_stem) {
    if (entry.image.empty()) return Invalid(entry.masks[0].string(), ": this mask has no image");
    cases.push_back(entry);
  }
  return cases;
}

}  // namespace sonofold
