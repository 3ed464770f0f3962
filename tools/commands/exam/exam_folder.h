// An examination's folder. It holds a checksum of each of its files, and is replaced only while all
// that it holds is as Sonofold wrote it.

#pragma once

#include <filesystem>

#include "absl/status/statusor.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold {

// A path that is free: `folder`, once the earlier results there are removed, or else one beside it.
absl::StatusOr<std::filesystem::path> ClaimExamFolder(const std::filesystem::path& folder);

// The folder appears whole or not at all.
absl::Status WriteExamFolder(const std::filesystem::path& folder, v1::AnalyzeExamResponse exam);

}  // namespace sonofold
