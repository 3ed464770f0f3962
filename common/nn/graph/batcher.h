#pragma once

#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <span>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"

namespace sonofold::nn {

// Runs one batch at a time, on a caller's thread. A batch is whoever is waiting when the one before
// ends, so nobody waits for company. Thread-safe.
class Batcher {
 public:
  using Inputs = std::span<const std::span<const uint8_t>>;
  using RunBatch = std::function<std::vector<std::vector<float>>(Inputs)>;

  Batcher(size_t most, RunBatch run) : most_(most), run_(std::move(run)) {}

  // Throws what its batch threw.
  std::vector<float> Run(std::span<const uint8_t> input);

 private:
  struct Ticket {
    std::span<const uint8_t> input;
    std::vector<float> output;
    std::exception_ptr failure;
    bool done = false;
  };

  void RunWaiting() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const size_t most_;
  const RunBatch run_;
  absl::Mutex mutex_;
  std::deque<Ticket*> waiting_ ABSL_GUARDED_BY(mutex_);
  bool running_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace sonofold::nn
