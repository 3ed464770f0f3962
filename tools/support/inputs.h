// Which files a command reads.

#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold {

struct Input {
  std::filesystem::path name;  // As people know it. A zip's member is below the zip.
  std::filesystem::path file;  // Where its bytes are.
  absl::Status fault;          // Why they cannot be had, if that is known already.
};

struct Inputs {
  std::vector<Input> images;
  std::vector<std::string> skipped;     // A line for people on each of the other files.
  std::vector<ScratchFolder> unpacked;  // They hold the zips' members.
};

// The files named, and the images in and below the folders and zips named, each once. Hidden files
// and the folder `results` are passed over. What cannot be read stays in, so that it fails by
// itself.
Inputs ListInputs(const std::vector<std::filesystem::path>& names,
                  const std::filesystem::path& results = {});

// The same for every way of naming one file, but for a link to the file itself.
std::filesystem::path AbsoluteName(const std::filesystem::path& name);

// The name without its extension. A number, as in a UID or IM.001, is none.
std::string StemOf(const std::filesystem::path& name);

absl::StatusOr<v1::Image> ReadImage(const std::filesystem::path& path);

}  // namespace sonofold
