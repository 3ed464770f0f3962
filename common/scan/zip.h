// Zip archives, through libarchive.

#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace sonofold {

inline bool IsZip(std::string_view start) { return start.starts_with("PK\3\4"); }

// Gives a member's next bytes, and none at its end.
using ReadSome = std::function<absl::StatusOr<std::string_view>()>;
using OnMember = std::function<absl::Status(const std::string& name, const ReadSome& read)>;

// Visits each file in the archive but the hidden ones. The name is the archive's own, and must not
// be used as a path.
absl::Status ForEachInZip(const std::filesystem::path& archive, const OnMember& visit);

// The one DICOM image, picture or video in an archive. Fails if there are none or several.
absl::StatusOr<std::string> OnlyImageInZip(std::string_view archive);

}  // namespace sonofold
