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

enum class Descent : uint8_t {
  kAdamW,    // The rate peaks after 5% of the steps, and then falls to 0.
  kRmsProp,  // The rate is constant.
  kSgd,      // With momentum. The rate follows the share of steps left, to `decay_power`.
};

struct Batch {
  std::vector<uint8_t> inputs;  // Whole images, back to back.
  std::vector<float> targets;   // From 0 to 1.
  // A teacher's answers, for a student. Outlines are squares, of one side here and in `targets`.
  std::vector<float> logits;
  std::vector<float> features;  // Channels last.

  // Of a batch that holds one sample: makes room for `count` like it.
  void ReserveFor(int count) {
    inputs.reserve(count * inputs.size());
    for (auto* values : {&targets, &logits, &features}) values->reserve(count * values->size());
  }
};

struct FitOptions {
  Task task = Task::kOutline;
  int steps = 0;
  Descent descent = Descent::kAdamW;
  double learning_rate = 0;
  double momentum = 0;
  double decay_power = 0;
  double weight_decay = 0;  // Of kernels only.
  int frozen_layers = 0;    // So many leading layers stay as they are, and cost no backward pass.
  double normal_leniency = 0;  // The share of the Dice loss waived where no pixel is a target.
  double entropy_weight = 1;   // In an outline's loss.
  double dice_weight = 1;
  bool squared_dice = false;     // It suits soft targets, and is gentle where there are none.
  double feature_weight = 0;     // Of a student's guess at its teacher's features.
  double max_gradient_norm = 0;  // 0 for no limit.
  std::string device = "cpu";

  // A step follows the mean gradient of so many batches. The threads do not change the result.
  int batches_per_step = 1;
  int threads = 1;

  // So many times, at even steps, the weights are tried on `validation`; the best are the result.
  int snapshots = 0;
  std::vector<Batch> validation;

  // Written now and then and at the end; if it exists, training goes on from it.
  std::filesystem::path checkpoint;
  absl::Duration checkpoint_interval = absl::Seconds(30);

  // The same number must give the same batch; a resumed run then ends as an unbroken one would.
  std::function<Batch(int number)> batch;
  std::function<void(float loss)> on_step = [](float) {};
};

// Fails unless LibTorch can compute on `device`: "cpu", "cuda" or "cuda:N".
absl::Status CheckDevice(const std::string& device);

// How many steps `checkpoint` holds; 0 if there is none.
absl::StatusOr<int> StepsDone(const std::filesystem::path& checkpoint);

// Trains `graph` from `start`. With a `feature_weight`, it must be one of nn/graph/mobilenet.h.
absl::StatusOr<Weights> Fit(const Graph& graph, const Weights& start, const FitOptions& options);

}  // namespace sonofold::nn
