#include "tools/support/inputs.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <set>

#include "absl/strings/ascii.h"
#include "common/base/status.h"
#include "common/dicom/frame_splitter.h"
#include "common/imaging/image_header.h"
#include "common/imaging/limits.h"
#include "common/scan/video.h"
#include "common/scan/zip.h"
#include "tools/support/result_folder.h"

namespace sonofold {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMaxUnpackedBytes = uint64_t{10} << 30;  // More than a DVD holds.

// A file so named that is not an image is a damaged one, or one that must be refused in view.
constexpr std::array kImageExtensions = {".avi", ".avif", ".bmp",  ".dcm", ".dic",  ".dicom",
                                         ".gif", ".heic", ".ima",  ".jp2", ".jpeg", ".jpg",
                                         ".jxl", ".mkv",  ".mov",  ".mp4", ".mpg",  ".png",
                                         ".tif", ".tiff", ".webp", ".wmv", ".zip"};

std::string Extension(const fs::path& name) {
  return absl::AsciiStrToLower(name.extension().string());
}

// Why a file that was found, and not named, is no input. Empty if it is one.
std::string WhySkip(const Input& input) {
  const std::string name = absl::AsciiStrToLower(input.name.filename().string());
  if (StemOfResult(name)) return "it is named as a result is";
  const absl::StatusOr<std::string> start = ReadFileStart(input.file, 512);
  if (!start.ok()) return "";
  if (dicom::IsDicom(*start)) {
    const absl::Status header = dicom::ReadHeader(input.file).status();
    return dicom::IsOtherKind(header) ? std::string(header.message()) : "";
  }
  // Scanners number their files, and give them no extension.
  const bool numbered = StemOf(name) == name && std::ranges::any_of(name, absl::ascii_isdigit);
  const bool image = FormatOf(*start) || IsVideo(*start) || numbered ||
                     std::ranges::contains(kImageExtensions, Extension(name));
  return image ? "" : "it is not an image";
}

fs::path RealPath(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(path, error);
  return error ? path : real;
}

class Lister {
 public:
  explicit Lister(const fs::path& results) : results_(RealPath(results)) {}

  void AddNamed(const fs::path& name) {
    std::error_code error;
    fs::is_directory(name, error) ? AddFolder(name) : AddFile(name, /*found=*/false);
  }

  Inputs Take() { return std::move(inputs_); }

 private:
  void AddFolder(const fs::path& folder) {
    std::error_code error;
    std::vector<fs::directory_entry> entries(fs::directory_iterator(folder, error), {});
    if (error) inputs_.images.push_back({folder, folder});
    std::ranges::sort(entries);
    for (const fs::directory_entry& entry : entries) {
      if (entry.path().filename().string().starts_with('.')) continue;
      if (!entry.is_directory(error)) {
        AddFile(entry, /*found=*/true);
      } else if (entry.is_symlink()) {
        Skips({entry}, "it is a link to a folder");
      } else if (RealPath(entry) != results_) {
        AddFolder(entry);
      }
    }
  }

  void AddFile(const fs::path& name, bool found) {
    if (!seen_.insert(AbsoluteName(name)).second) return;
    const Input input{name, name};
    if (found && Skips(input, WhySkip(input))) return;
    if (!IsZip(ReadFileStart(name, 4).value_or(""))) return inputs_.images.push_back(input);
    const size_t before = inputs_.images.size();
    absl::Status unpacked = Unpack(name);
    if (unpacked.ok() && inputs_.images.size() == before) {
      if (found && Skips(input, "it holds no image")) return;
      unpacked = Invalid("the zip holds no image");
    }
    if (!unpacked.ok()) {
      inputs_.images.push_back({name, name, About(name.string(), unpacked)});
    } else if (inputs_.images.size() == before + 1) {
      inputs_.images.back().name = name;
    }
  }

  absl::Status Unpack(const fs::path& zip) {
    ASSIGN_OR_RETURN(const ScratchFolder folder, ScratchFolder::In(fs::temp_directory_path()));
    inputs_.unpacked.push_back(folder);
    uint64_t total = 0;
    int members = 0;
    return ForEachInZip(zip, [&](const std::string& name, const ReadSome& read) -> absl::Status {
      const Input member{zip / fs::path(name).relative_path(),
                         folder.path() / absl::StrCat(++members)};
      std::ofstream file(member.file, std::ios::binary);
      for (uint64_t size = 0;;) {
        ASSIGN_OR_RETURN(const std::string_view chunk, read());
        if (chunk.empty()) break;
        size += chunk.size();
        total += chunk.size();
        if (size > kMaxClipBytes || total > kMaxUnpackedBytes) {
          return Invalid("the zip is over the limit of 1 GiB for a member, or of 10 GiB for all");
        }
        file << chunk;
      }
      if (!file.flush()) return absl::ErrnoToStatus(errno, "cannot unpack it");
      if (!Skips(member, WhySkip(member))) inputs_.images.push_back(member);
      return absl::OkStatus();
    });
  }

  bool Skips(const Input& input, const std::string& why) {
    if (!why.empty())
      inputs_.skipped.push_back(absl::StrCat(input.name.string(), ": skipped: ", why));
    return !why.empty();
  }

  const fs::path results_;
  std::set<fs::path> seen_;
  Inputs inputs_;
};

}  // namespace

Inputs ListInputs(const std::vector<fs::path>& names, const fs::path& results) {
  Lister lister(results);
  for (const fs::path& name : names) lister.AddNamed(name);
  return lister.Take();
}

fs::path AbsoluteName(const fs::path& name) {
  return (RealPath(fs::absolute(name.parent_path() / ".")) / name.filename()).lexically_normal();
}

std::string StemOf(const fs::path& name) {
  const std::string extension = Extension(name);
  return std::ranges::any_of(extension, absl::ascii_isalpha) ? name.stem() : name.filename();
}

absl::StatusOr<v1::Image> ReadImage(const fs::path& path) {
  v1::Image image;
  ASSIGN_OR_RETURN(*image.mutable_data(), ReadFile(path, kMaxMessageBytes));
  return image;
}

}  // namespace sonofold
