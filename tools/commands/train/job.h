// The training of one network, be it of a shared stage, a fold, a point network or a classifier.

#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/progress.h"
#include "common/base/random.h"
#include "common/bundle/bundle.h"
#include "common/nn/torch/fit.h"
#include "sonofold/model/v1/recipe.pb.h"
#include "tools/commands/train/examples.h"

namespace sonofold {

// What all the jobs of one `sonofold train` share.
struct Run {
  model::v1::Recipe recipe;
  Examples examples;
  Examples unseen;  // Of other splits, on which the teachers are measured. Mostly there are none.
  nn::Weights pretrained;          // Empty for a random start.
  std::filesystem::path teachers;  // The folder of the teachers' published weights.
  Bundle parent;                   // That training starts from, if any.
  BundleWeights inherited;         // The parts of that which it continues.
  std::vector<std::string> kept;   // The kinds of network that are taken from it as they are.
  uint32_t seed = 0;
  std::string device;
  std::filesystem::path checkpoints;
  int threads = 1;
  std::vector<std::string> only;  // If not empty, the names of the only networks wanted.

  // Which of the networks KIND-0 to KIND-(count - 1) are wanted.
  std::vector<int> Wanted(const std::string& kind, int count) const;
  bool Keeps(const std::string& kind) const;
};

// Network `index` of `count` holds out the patients whose fold is `index` modulo `count`.
struct Share {
  int index = 0;
  int count = 1;

  bool HoldsOut(const Example& example) const { return example.fold % count == index; }
  // The indices of the other examples, less those that await a mask. The lesions of the smaller
  // sources come up to `repeats` times.
  std::vector<int> TrainedOn(const Examples& examples, int repeats) const;
};

inline constexpr Share kEveryone{.index = -1};  // Is trained on.
inline constexpr Share kNoOne;

struct Job {
  std::string name;
  nn::Graph graph;
  nn::Task task = nn::Task::kOutline;
  model::v1::Schedule schedule;
  const nn::Weights* start = nullptr;  // Null for the run's pretrained or random weights.
  bool keep = false;                   // The start is the result.
  nn::Start random_start = nn::Start::kHeUniform;
  std::vector<nn::Batch> validation;  // For a schedule with snapshots.
  std::vector<int> examples;          // One epoch of those to learn from.
  // Appends a random variation of one example to the batch.
  std::function<void(int example, Random& random, nn::Batch& batch)> sample;
  double feature_weight = 0;  // Of a student.
};

// Places `first` to `first + count` of the job's endless sequence of shuffled epochs.
std::vector<int> Order(const Run& run, const Job& job, int64_t first, int count);

// A sample of each of those.
nn::Batch Draw(const Run& run, const Job& job, int64_t first, int count);

// Appends a network input and its 0/255 mask, which may have soft edges.
void AddOutlineSample(const cv::Mat& input, const cv::Mat& mask, nn::Batch& batch);

// How to train the job from `start`. Its checkpoint is named by a digest of the start, schedule and
// data, so it is never resumed under other settings, and a changed recipe retrains only the
// networks that it affects. The arguments must outlive the result.
absl::StatusOr<nn::FitOptions> PlanFit(const Run& run, const Job& job, const nn::Weights& start,
                                       Progress& progress);

// A short digest of `settings` and of the job's first samples, which stand for all that shapes one.
std::string Fingerprint(const Run& run, const Job& job, std::string_view settings);

// For validating. It runs on the run's device only if the CPU would be slower.
std::unique_ptr<nn::Network> MakeTrainedNetwork(const Run& run, const nn::Graph& graph,
                                                const nn::Weights& weights);

// Trains or resumes, then calibrates for int8.
absl::StatusOr<nn::Weights> Train(const Run& run, const Job& job, Progress& progress);

}  // namespace sonofold
