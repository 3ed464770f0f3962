#pragma once

#include <string>
#include <vector>

#include "services/gateway/analysis.h"

namespace sonofold {

// Sends one network input to all of `folds` at once. Fails, naming them, if any give no answer.
Future<internal::v1::Ballots> AskFolds(const Services& services, const Call& call,
                                       const std::vector<int>& folds, const std::string& input);

}  // namespace sonofold
