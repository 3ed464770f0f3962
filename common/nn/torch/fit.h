// The training loop. It knows nothing of images or files of examples, and needs only LibTorch,
// Abseil and nn/graph to build.

#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/nn/graph/graph.h"
#include "common/nn/graph/weights.h"

namespace sonofold::nn {

enum class Task : uint8_t {
  // A target for each input pixel. Cross-entropy plus Dice, on logits enlarged bilinearly.
  kOutline,
  // A target for each image. Cross-entropy on the mean of the logits.
  kDiagnose,
};

struct Batch {
  std::vector<uint8_t> inputs;  // Whole images, back to back.
  std::vector<float> targets;   // From 0 to 1.
};

struct FitOptions {
  Task task = Task::kOutline;
  int steps = 0;
  double learning_rate = 0;  // AdamW's peak: reached after 5% of the steps, then falling to 0.
  double weight_decay = 0;   // Of kernels only.
  int frozen_layers = 0;     // So many leading layers stay as they are, and cost no backward pass.
  double normal_leniency = 0;  // The share of the Dice loss waived where no pixel is a target.
  std::string device = "cpu";

  // Written now and then and at the end; if it exists, training goes on from it.
  std::filesystem::path checkpoint;
  absl::Duration checkpoint_interval = absl::Seconds(30);

  // The same step must give the same batch; a resumed run then ends as an unbroken one would.
  std::function<Batch(int step)> batch;
  std::function<void(float loss)> on_step = [](float) {};
};

// Fails unless LibTorch can compute on `device`: "cpu", "cuda" or "cuda:N".
absl::Status CheckDevice(const std::string& device);

// How many steps `checkpoint` holds; 0 if there is none.
absl::StatusOr<int> StepsDone(const std::filesystem::path& checkpoint);

// Trains `graph` from `start`, on the calling thread, and returns the last step's weights.
absl::StatusOr<Weights> Fit(const Graph& graph, const Weights& start, const FitOptions& options);

}  // namespace sonofold::nn
