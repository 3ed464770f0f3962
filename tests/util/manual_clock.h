#pragma once

#include <map>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "common/serving/clock.h"

namespace sonofold {

class ManualClock final : public Clock {
 public:
  absl::Time Now() const override {
    const absl::MutexLock lock(mutex_);
    return now_;
  }

  Timer After(absl::Duration delay, std::function<void()> ring) override {
    const auto timer = std::make_shared<std::function<void()>>(std::move(ring));
    const absl::MutexLock lock(mutex_);
    timers_.emplace(now_ + delay, timer);
    return timer;
  }

  // Waits until a timer is set. Then moves on, rings those that are due, and says how many were.
  int Advance(absl::Duration time) {
    std::vector<std::shared_ptr<std::function<void()>>> due;
    {
      const absl::MutexLock lock(
          mutex_, absl::Condition(+[](Timers* timers) { return !timers->empty(); }, &timers_));
      now_ += time;
      for (; !timers_.empty() && timers_.begin()->first <= now_; timers_.erase(timers_.begin())) {
        if (auto ring = timers_.begin()->second.lock()) due.push_back(std::move(ring));
      }
    }
    for (const auto& ring : due) (*ring)();
    return static_cast<int>(due.size());
  }

 private:
  using Timers = std::multimap<absl::Time, std::weak_ptr<std::function<void()>>>;

  mutable absl::Mutex mutex_;
  absl::Time now_ = absl::UnixEpoch();
  Timers timers_;
};

}  // namespace sonofold
