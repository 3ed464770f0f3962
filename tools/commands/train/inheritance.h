// What fine-tuning takes over from an earlier bundle.

#pragma once

#include "common/bundle/bundle.h"
#include "sonofold/model/v1/recipe.pb.h"
#include "tools/commands/train/examples.h"

namespace sonofold {

// Of every part that the recipe does not train afresh. Fails unless it describes the same networks.
// If any kinds of network are `kept`, of just those.
absl::StatusOr<BundleWeights> InheritWeights(const Bundle& parent, const model::v1::Recipe& recipe,
                                             const std::vector<std::string>& kept);

// Its patients keep their folds, or a network would be validated on a patient that it has seen.
absl::StatusOr<PatientFolds> InheritFolds(const Bundle& parent, const model::v1::Recipe& recipe);

}  // namespace sonofold
