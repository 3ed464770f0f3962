// Which files a command reads, and what it calls their results.

#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold {

// The files named, and those in and below the folders named, each once. Hidden files, and folders'
// files that are plainly not images or that lie in the folder `skip`, are left out. A name that
// cannot be read stays in, so that it fails by itself.
std::vector<std::filesystem::path> ListInputs(const std::vector<std::filesystem::path>& names,
                                              const std::filesystem::path& skip = {});

// A name for each input's results: its stem or, where stems are shared, more of its path. No two
// are alike, even on a file system that ignores case.
std::vector<std::string> OutputStems(const std::vector<std::filesystem::path>& inputs);

absl::StatusOr<v1::Image> ReadImage(const std::filesystem::path& path);

}  // namespace sonofold
