// What `sonofold evaluate` prints and writes, for each source and split.

#pragma once

#include <filesystem>
#include <string>

#include "tools/commands/evaluate/evidence.h"

namespace sonofold {

std::string SummaryTable(const Evidence& evidence);

// Lines that say whether this bundle is better than each of the others.
std::string Comparisons(const Evidence& evidence);

// summary.json, per-image.csv and report.html.
absl::Status WriteReport(const std::filesystem::path& folder, const Evidence& evidence,
                         const v1::GetModelInfoResponse& model, const std::string& route);

}  // namespace sonofold
