#include "tools/cli/inputs.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/imaging/limits.h"
#include "tools/cli/outputs.h"

namespace sonofold {
namespace {

namespace fs = std::filesystem;

// What lies beside images in people's folders.
constexpr std::array kCompanionEndings = {".csv", ".db",   ".ini",    ".md",
                                          ".txt", ".xlsx", "dicomdir"};

// Anything but those and our own results may be an image with a wrong extension or none.
bool MayBeImage(std::string_view name) {
  const auto ends_it = [&](std::string_view ending) { return name.ends_with(ending); };
  return std::ranges::none_of(kCompanionEndings, ends_it) &&
         std::ranges::none_of(kResultEndings, ends_it);
}

fs::path Identity(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(path, error);
  return error ? path : real;
}

void AddFolder(const fs::path& folder, const fs::path& skip, std::vector<fs::path>& files) {
  std::error_code error;
  std::vector<fs::directory_entry> entries(fs::directory_iterator(folder, error), {});
  if (error) files.push_back(folder);
  std::ranges::sort(entries);
  for (const fs::directory_entry& entry : entries) {
    const std::string name = absl::AsciiStrToLower(entry.path().filename().string());
    if (name.starts_with('.')) continue;
    if (entry.is_directory(error)) {
      if (!entry.is_symlink() && Identity(entry) != skip) AddFolder(entry, skip, files);
    } else if (MayBeImage(name)) {
      files.push_back(entry);
    }
  }
}

}  // namespace

std::vector<fs::path> ListInputs(const std::vector<fs::path>& names, const fs::path& skip) {
  std::vector<fs::path> files;
  for (const fs::path& name : names) {
    std::error_code error;
    fs::is_directory(name, error) ? AddFolder(name, Identity(skip), files) : files.push_back(name);
  }
  std::set<fs::path> seen;
  std::erase_if(files, [&](const fs::path& file) {
    return !seen.insert(Identity(file.parent_path() / ".") / file.filename()).second;
  });
  return files;
}

std::vector<std::string> OutputStems(const std::vector<fs::path>& inputs) {
  std::map<std::string, int> uses;
  for (const fs::path& input : inputs) ++uses[absl::AsciiStrToLower(input.stem().string())];
  std::vector<std::string> stems;
  for (const fs::path& input : inputs) {
    std::string stem = input.stem();
    if (uses[absl::AsciiStrToLower(stem)] > 1) {
      const std::string folder = Identity(input.parent_path() / ".").filename();
      const std::string longer = absl::StrCat(folder, "-", input.filename().string());
      stem = longer;
      for (int n = 2; !uses.emplace(absl::AsciiStrToLower(stem), 1).second; ++n) {
        stem = absl::StrCat(longer, "-", n);
      }
    }
    stems.push_back(stem);
  }
  return stems;
}

absl::StatusOr<v1::Image> ReadImage(const fs::path& path) {
  v1::Image image;
  ASSIGN_OR_RETURN(*image.mutable_data(), ReadFile(path, kMaxMessageBytes));
  return image;
}

}  // namespace sonofold
