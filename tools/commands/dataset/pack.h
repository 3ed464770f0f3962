#pragma once

#include <filesystem>

#include "tools/commands/dataset/layouts.h"

namespace sonofold {

// Writes small copies of a manifest's training images and masks into `folder`, and lists them.
Listing Pack(const std::filesystem::path& manifest, const std::filesystem::path& folder);

}  // namespace sonofold
