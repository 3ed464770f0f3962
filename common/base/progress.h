#pragma once

#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace sonofold {

// A progress bar with the time left, on standard error. A terminal gets one line, redrawn; a log
// gets a new line now and then. Thread-safe.
class Progress {
 public:
  Progress(std::string title, int64_t total);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  // Counts one unit of work. `detail` is shown beside the bar.
  void Advance(std::string_view detail = "");

  // Shows `detail` without counting anything.
  void Show(std::string_view detail);

  // Counts work that an earlier run did, and which so says nothing of this run's pace.
  void Skip(int64_t units);

  // Prints a line that stays, above the bar.
  void Print(std::string_view line, std::ostream& stream = std::cerr);

 private:
  // Unless it was drawn just now.
  void Draw(std::string_view detail) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::string title_;
  const int64_t total_;
  const bool terminal_;
  const absl::Time start_;
  absl::Mutex mutex_;
  absl::Time drawn_ ABSL_GUARDED_BY(mutex_);
  int64_t done_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t skipped_ ABSL_GUARDED_BY(mutex_) = 0;
};

// Replaces control characters, so that a file's name cannot forge lines or drive the terminal.
std::string Printable(std::string_view text);

}  // namespace sonofold
