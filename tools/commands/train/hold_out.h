// Whether fine-tuning has helped.

#pragma once

#include "tools/commands/train/examples.h"

namespace sonofold {

// The cases on which to compare the two bundles: those of other splits whose patients are not
// `known` to the first. If there are none, it moves a fifth of the new patients out of training.
std::vector<Case> HoldOut(std::vector<Case>& cases, const PatientFolds& known, uint32_t seed);

// Writes BUNDLE.report, and prints the verdict. `sonofold evaluate` does that, and takes over this
// process.
absl::Status CompareWithParent(const std::vector<Case>& held_out,
                               const std::filesystem::path& bundle,
                               const std::filesystem::path& parent);

}  // namespace sonofold
