// Data sets as they lie on disk: the three public ones as their authors publish them, and plain
// folders. Each function lists a folder's cases.

#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace sonofold {

struct Listed {
  std::filesystem::path image;
  std::vector<std::filesystem::path> masks;  // One for each lesion, or one for all.
  std::string source;
  std::string patient;
  std::string label;
  std::string split;
  std::map<std::string, std::string> notes;  // By the manifest's column.
  std::string group;
};

using Listing = absl::StatusOr<std::vector<Listed>>;

Listing ListBusBra(const std::filesystem::path& folder);
Listing ListBusUclm(const std::filesystem::path& folder);

// `sheet` is its workbook, saved as CSV in the folder of its images.
Listing ListBreast(const std::filesystem::path& sheet);

// LABEL/PATIENT/NAME.EXT, each beside its NAME_mask.png and any NAME_mask_1.png and so on.
Listing ListFolders(const std::filesystem::path& folder, const std::string& split);

}  // namespace sonofold
