// The report for people: one HTML file that loads nothing.

#pragma once

#include <string>
#include <vector>

#include "tools/commands/evaluate/evidence.h"

namespace sonofold {

// One group's tables, and pictures of its best and worst outlines.
absl::StatusOr<std::string> HtmlSection(const std::string& title, const std::vector<Sheet>& sheets,
                                        const Evidence& evidence, Subset group);

std::string HtmlPage(const v1::GetModelInfoResponse& model, const std::string& route,
                     const std::string& sections);

}  // namespace sonofold
