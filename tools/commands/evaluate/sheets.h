#pragma once

#include <vector>

#include "tools/commands/evaluate/evidence.h"

namespace sonofold {

// The tables on the verdicts in a group of cases, and those on its outlines, which need masks.
std::vector<Sheet> VerdictSheets(const Evidence& evidence, Subset group);
std::vector<Sheet> OutlineSheets(const Evidence& evidence, const Subset& group);

// For each other bundle, whether this one is better on that group, in a sentence.
std::vector<std::string> CompareBundles(const Evidence& evidence, Subset group);

}  // namespace sonofold
