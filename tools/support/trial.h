// Labelled images through the API. `evaluate`, `calibrate` and `descriptors` all start with this.

#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/bundle/bundle.h"
#include "tools/support/client.h"
#include "tools/support/dataset/summary.h"

namespace sonofold {

struct TrialOptions {
  std::filesystem::path manifest;
  std::vector<std::string> columns;  // NAME=HEADER
  std::vector<std::string> splits;
  // "automatic", "vote", "click", "level-set" or "two-views".
  std::string route = "automatic";
  ClientOptions client;

  // All but the route's.
  void AddFlags(CommandLine& command);
};

// For each case.
struct Findings {
  std::vector<CaseResult> results;
  std::vector<v1::Mask> masks;
};

struct Trial {
  // Refuses patients that the bundle trained on, whose figures would flatter it. Of a group of
  // images it keeps the one that scores highest.
  static absl::StatusOr<Trial> Open(const TrialOptions& options);

  // Calls `work` with the index of each case, several at a time, under a progress bar.
  absl::Status ForEach(const std::string& title, absl::FunctionRef<absl::Status(int)> work) const;

  absl::StatusOr<Findings> Run(const std::string& route) const;

  // Never takes a degraded answer.
  absl::StatusOr<v1::ClassifyResponse> Classify(v1::ClassifyRequest request) const;

  std::vector<Case> cases;
  std::vector<Case> second_views;  // One for each case, on that route.
  Client client;
  Bundle bundle;
  int threads = 1;
};

// What `reply` made of an image whose lesions are `truth`.
absl::StatusOr<CaseResult> Judge(const v1::ClassifyResponse& reply, Label label,
                                 const cv::Mat& truth);

}  // namespace sonofold
