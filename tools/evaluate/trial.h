// Labelled images through the API. `evaluate` and `calibrate` both start with this.

#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tools/cli/client.h"
#include "tools/dataset/summary.h"

namespace sonofold {

struct TrialOptions {
  std::filesystem::path manifest;
  std::vector<std::string> splits;
  // "automatic", "vote", "click", "level-set" or "two-views".
  std::string route = "automatic";
  ClientOptions client;

  // All but the route's.
  void AddFlags(CommandLine& command);
};

struct Trial {
  v1::GetModelInfoResponse model;
  std::vector<Case> cases;
  std::vector<CaseResult> results;  // One for each.
};

// Refuses patients that the bundle trained on, whose figures would flatter it.
absl::StatusOr<Trial> RunTrial(const TrialOptions& options);

}  // namespace sonofold
