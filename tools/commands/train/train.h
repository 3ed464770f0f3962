// From a manifest and a recipe to a bundle.

#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace sonofold {

struct TrainOptions {
  std::filesystem::path manifest;
  std::vector<std::string> columns;  // Of that: NAME=HEADER.
  std::vector<std::filesystem::path> more_manifests;
  std::filesystem::path recipe;
  std::vector<std::filesystem::path> amendments;
  std::filesystem::path out;
  std::filesystem::path pretrained;
  std::filesystem::path teachers;     // Holds ID/model.safetensors for each teacher's encoder.
  std::filesystem::path from;         // A bundle to fine-tune.
  std::vector<std::string> keep;      // Or only to take these kinds of network from, as they are.
  std::filesystem::path checkpoints;  // Beside `out` if empty.
  std::string device = "cpu";
  int seed = 1;
  int threads = 1;                // Networks trained side by side. It does not change the result.
  std::vector<std::string> only;  // Train and validate just these networks, and write no bundle.
  bool measure_teachers = false;  // On the other splits too.
};

absl::Status TrainBundle(const TrainOptions& options);

}  // namespace sonofold
