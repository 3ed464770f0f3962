// Whole-file reads and crash-safe writes. Every failure names the path.

#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace sonofold {

// A file larger than `max_bytes` is RESOURCE_EXHAUSTED, and is not read.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path,
                                     uint64_t max_bytes = std::numeric_limits<uint64_t>::max());

// Its first `bytes`, or all of it if it is shorter.
absl::StatusOr<std::string> ReadFileStart(const std::filesystem::path& path, uint64_t bytes);

// Reads a file that a person saved as UTF-8, without any byte order mark.
absl::StatusOr<std::string> ReadTextFile(const std::filesystem::path& path);

enum class Durability : uint8_t {
  kSurvivesKill,      // Readers see the old content or the new, never a part.
  kSurvivesPowerCut,  // The same, and on return the content and the name are on the disk.
};

absl::Status WriteFile(const std::filesystem::path& path, std::string_view content,
                       Durability durability = Durability::kSurvivesKill);

// Puts what was written to a file, or the names in a folder, on the disk.
absl::Status Sync(const std::filesystem::path& path);

absl::Status MakeFolder(const std::filesystem::path& path);

// From now on, what this process creates is its user's alone to read.
void KeepNewFilesPrivate();

// A new folder for its user alone, which is removed with all that it holds.
class ScratchFolder {
 public:
  static absl::StatusOr<ScratchFolder> In(const std::filesystem::path& parent);

  const std::filesystem::path& path() const { return *path_; }

 private:
  std::shared_ptr<const std::filesystem::path> path_;
};

// A file that comes with Sonofold, such as "models/default" or "bin/sonofold-train". It is found
// from the running program's own place, so the working folder does not matter.
std::filesystem::path ShippedPath(std::string_view name);

}  // namespace sonofold
