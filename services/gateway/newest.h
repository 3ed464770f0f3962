#pragma once

#include <optional>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "common/serving/future.h"

namespace sonofold {

// A queue with one place, in which each item replaces the one that waits. Thread-safe.
template <typename Item>
class Newest {
 public:
  struct Taken {
    std::optional<Item> item;  // Nothing after the last.
    int64_t dropped = 0;       // Since the one taken before.
  };

  // Nothing ends the queue.
  void Put(std::optional<Item> item) {
    {
      const absl::MutexLock lock(mutex_);
      ended_ = !item;
      if (item) waiting_ = {std::move(item), waiting_.item ? waiting_.dropped + 1 : 0};
    }
    HandOver();
  }

  // One at a time.
  Future<Taken> Take() {
    const Promise<Taken> promise;
    {
      const absl::MutexLock lock(mutex_);
      taker_ = promise;
    }
    HandOver();
    return promise.future();
  }

 private:
  void HandOver() {
    std::optional<Promise<Taken>> taker;
    Taken taken;
    {
      const absl::MutexLock lock(mutex_);
      if (!taker_ || !(waiting_.item || ended_)) return;
      taker.swap(taker_);
      std::swap(taken, waiting_);
    }
    taker->Set(std::move(taken));
  }

  absl::Mutex mutex_;
  Taken waiting_ ABSL_GUARDED_BY(mutex_);
  bool ended_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<Promise<Taken>> taker_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sonofold
