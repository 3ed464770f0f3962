#pragma once

#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "absl/synchronization/mutex.h"

namespace sonofold {

// Records on their way out of the process, on a thread of their own, so that a stalled reader never
// stalls a call. Thread-safe.
class Outbox {
 public:
  // Takes those that have gathered, and how many were dropped for want of room since the last time.
  using Sender = std::function<void(const std::vector<std::string>& records, int64_t dropped)>;

  // It rests for `pause` after each batch.
  Outbox(Sender send, absl::Duration pause) : send_(std::move(send)), pause_(pause) {}
  ~Outbox();  // Sends what is left.
  Outbox(const Outbox&) = delete;
  Outbox& operator=(const Outbox&) = delete;

  void Add(std::string record);

  // Waits until all has been sent, or for a second.
  void Flush();

 private:
  void Work();

  const Sender send_;
  const absl::Duration pause_;
  absl::Mutex mutex_;
  std::vector<std::string> waiting_ ABSL_GUARDED_BY(mutex_);
  int64_t dropped_ ABSL_GUARDED_BY(mutex_) = 0;
  bool idle_ ABSL_GUARDED_BY(mutex_) = true;
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
  std::jthread thread_{[this] { Work(); }};
};

}  // namespace sonofold
