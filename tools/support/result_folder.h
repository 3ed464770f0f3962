// The folder of `segment` and `classify`. An input's results are a set of files with one stem,
// whose JSON says what they are of and lists the rest. Only such a set is ever replaced, by its own
// input.

#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/support/inputs.h"

namespace sonofold {

inline constexpr const char* kJsonEnding = ".json";

// Contents, by what follows the stem in their names.
using ResultFiles = std::map<std::string, std::string>;

// The stem of a name such as scan.mask.png, which must be in lower case.
std::optional<std::string> StemOfResult(const std::string& name);

// For Source.file.
std::string SourceName(const Input& input);

// A free stem for each input: the one that it had, or else its own, or else a longer one. No two
// are alike, even on a file system that ignores case. The input's earlier results are removed, and
// those of another image at its path are moved aside. A set with a file that is `kept` or edited
// stays.
absl::StatusOr<std::vector<std::string>> ClaimStems(const std::filesystem::path& folder,
                                                    const std::vector<Input>& inputs,
                                                    const std::vector<std::filesystem::path>& kept);

// Writes all of the files or none, and replaces nothing.
absl::Status WriteResultSet(const std::filesystem::path& folder, const std::string& stem,
                            const ResultFiles& files);

}  // namespace sonofold
