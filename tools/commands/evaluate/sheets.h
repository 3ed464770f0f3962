#pragma once

#include <vector>

#include "tools/commands/evaluate/evidence.h"

namespace sonofold {

// The tables on one group of cases. Those that there is no evidence for are left out.
std::vector<Sheet> MakeSheets(const Evidence& evidence, const Subset& group);

}  // namespace sonofold
