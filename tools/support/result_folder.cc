#include "tools/support/result_folder.h"

#include <utf8_validity.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <ranges>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/strip.h"
#include "common/base/sha256.h"
#include "common/base/status.h"
#include "common/dicom/frame_splitter.h"
#include "common/dicom/identity.h"

namespace sonofold {
namespace {

namespace fs = std::filesystem;

constexpr std::array kEndings = {kJsonEnding,  ".mask.png",     ".overlay.png",
                                 ".votes.png", ".saliency.png", ".heat.png",
                                 ".sc.dcm",    ".sr.dcm",       ".seg.dcm"};
constexpr size_t kMaxStemBytes = 200;

// What tells one input from another. A CD's path comes again with the next patient.
struct Identity {
  std::string file;
  std::string uid;
};

Identity IdentityOf(const Input& input) {
  const absl::StatusOr<dicom::Header> header = dicom::ReadHeader(input.file);
  return {SourceName(input), header.ok() ? dicom::InstanceUid(*header) : ""};
}

// In the order of preference. None depends on the other inputs.
std::array<std::string, 3> Candidates(const Input& input) {
  const fs::path name = AbsoluteName(input.name);
  const std::string longer =
      absl::StrCat(name.parent_path().filename().string(), "-", name.filename().string());
  const std::string tag = Sha256(SourceName(input)).substr(0, 8);
  return {StemOf(name).substr(0, kMaxStemBytes), longer.substr(0, kMaxStemBytes),
          absl::StrCat(longer.substr(0, kMaxStemBytes), "-", tag)};
}

class Folder {
 public:
  Folder(fs::path path, const std::vector<fs::path>& kept) : path_(std::move(path)) {
    for (const fs::path& file : kept) kept_.insert(AbsoluteName(file));
    std::error_code error;
    for (const fs::path& file : fs::directory_iterator(path_, error)) {
      if (const auto stem = StemOfResult(absl::AsciiStrToLower(file.filename().string()))) {
        files_[*stem].push_back(file);
      }
    }
  }

  bool IsFree(const std::string& stem) const {
    return !files_.contains(absl::AsciiStrToLower(stem));
  }
  void Take(const std::string& stem) { files_[absl::AsciiStrToLower(stem)].clear(); }

  // Frees the stem if it belongs to the input's path, and says whether it does.
  absl::StatusOr<bool> Reclaim(const std::string& stem, const Identity& input) {
    if (IsFree(stem) || FilesOf(stem).empty()) return false;
    const std::string text = ReadFile(path_ / (stem + kJsonEnding)).value_or("");
    const auto json = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
    const auto field = [&](const std::string& path) {
      const nlohmann::json::json_pointer place(path);
      return json.contains(place) && json.at(place).is_string() ? json.at(place).get<std::string>()
                                                                : "";
    };
    // Results from before release 0.4.0 do not say what they are of.
    const bool nameless =
        field("/source/file").empty() && !field("/provenance/bundle_digest").empty();
    const auto is_users = [&](const fs::path& file) {
      const std::string ending = EndingOf(file, stem);
      return kept_.contains(AbsoluteName(file)) ||
             (!nameless && ending != kJsonEnding &&
              field("/source/results/" + ending) != Sha256(ReadFile(file).value_or("")));
    };
    if ((!nameless && field("/source/file") != input.file) ||
        std::ranges::any_of(FilesOf(stem), is_users)) {
      return false;
    }
    // Whoever puts another image at one path looks for its results under the same name.
    const bool anothers =
        nameless || (!input.uid.empty() && field("/source/sop_instance_uid") != input.uid);
    const std::string aside = absl::StrCat(stem, "-earlier-", Sha256(text).substr(0, 8));
    if (anothers && !IsFree(aside)) return false;
    RETURN_IF_ERROR(Clear(stem, anothers ? aside : ""));
    Take(stem);
    return true;
  }

 private:
  static std::string EndingOf(const fs::path& file, const std::string& stem) {
    return file.filename().string().substr(stem.size());
  }

  // Removes the files, unless there is a stem to move them `aside` to. The JSON goes last, since it
  // says whose the others are.
  absl::Status Clear(const std::string& stem, const std::string& aside) const {
    std::vector<fs::path> files = FilesOf(stem);
    std::ranges::partition(files,
                           [](const fs::path& file) { return file.extension() != kJsonEnding; });
    for (const fs::path& file : files) {
      const fs::path moved = path_ / (aside + EndingOf(file, stem));
      if ((aside.empty() ? std::remove(file.c_str()) : std::rename(file.c_str(), moved.c_str())) !=
          0) {
        return absl::ErrnoToStatus(errno, file.string());
      }
    }
    return absl::OkStatus();
  }

  const std::vector<fs::path>& FilesOf(const std::string& stem) const {
    return files_.at(absl::AsciiStrToLower(stem));
  }

  fs::path path_;
  std::set<fs::path> kept_;
  std::map<std::string, std::vector<fs::path>> files_;  // By stem, in lower case.
};

}  // namespace

std::optional<std::string> StemOfResult(const std::string& name) {
  for (const std::string_view ending : kEndings) {
    if (name.ends_with(ending)) return name.substr(0, name.size() - ending.size());
  }
  const size_t capture = name.rfind(".sc-");  // A clip's further ones.
  if (capture == std::string::npos || !name.ends_with(".dcm")) return std::nullopt;
  return name.substr(0, capture);
}

std::string SourceName(const Input& input) {
  const std::string name = AbsoluteName(input.name);
  return utf8_range::IsStructurallyValid(name) ? name : absl::CHexEscape(name);
}

absl::StatusOr<std::vector<std::string>> ClaimStems(const fs::path& folder,
                                                    const std::vector<Input>& inputs,
                                                    const std::vector<fs::path>& kept) {
  Folder results(folder, kept);
  std::vector<std::string> stems(inputs.size());
  std::vector<std::array<std::string, 3>> candidates;
  std::map<std::string, int> wanted;
  for (auto&& [input, stem] : std::views::zip(inputs, stems)) {
    const Identity identity = IdentityOf(input);
    for (const std::string& candidate : candidates.emplace_back(Candidates(input))) {
      ++wanted[absl::AsciiStrToLower(candidate)];
      if (!stem.empty()) continue;
      ASSIGN_OR_RETURN(const bool own, results.Reclaim(candidate, identity));
      if (own) stem = candidate;
    }
  }
  for (auto&& [choices, stem] : std::views::zip(candidates, stems)) {
    if (!stem.empty()) continue;
    const auto own = std::ranges::find_if(choices, [&](const std::string& choice) {
      return wanted[absl::AsciiStrToLower(choice)] == 1 && results.IsFree(choice);
    });
    stem = own == choices.end() ? choices.back() : *own;
    for (int n = 2; !results.IsFree(stem); ++n) stem = absl::StrCat(choices.back(), "-", n);
    results.Take(stem);
  }
  return stems;
}

absl::Status WriteResultSet(const fs::path& folder, const std::string& stem,
                            const ResultFiles& files) {
  ASSIGN_OR_RETURN(const ScratchFolder stage, ScratchFolder::In(folder));
  std::vector<std::string> names;
  for (const auto& [ending, content] : files) {
    names.insert(ending == kJsonEnding ? names.end() : names.begin(), stem + ending);
    RETURN_IF_ERROR(WriteFile(stage.path() / (stem + ending), content));
  }
  for (const auto& [moved, name] : std::views::enumerate(names)) {
    std::error_code error = std::make_error_code(std::errc::file_exists);
    if (!fs::exists(fs::symlink_status(folder / name)))
      fs::rename(stage.path() / name, folder / name, error);
    if (!error) continue;
    for (const std::string& earlier : names | std::views::take(moved))
      std::remove((folder / earlier).c_str());
    return absl::ErrnoToStatus(error.value(), (folder / name).string());
  }
  return absl::OkStatus();
}

}  // namespace sonofold
