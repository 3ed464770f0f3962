#include "common/serving/outbox.h"

#include <utility>

namespace sonofold {
namespace {

constexpr size_t kMaxWaiting = 20000;

}  // namespace

Outbox::~Outbox() {
  const absl::MutexLock lock(mutex_);
  closing_ = true;
}

void Outbox::Add(std::string record) {
  const absl::MutexLock lock(mutex_);
  waiting_.size() < kMaxWaiting ? waiting_.push_back(std::move(record)) : void(++dropped_);
  idle_ = false;
}

void Outbox::Flush() {
  const absl::MutexLock lock(mutex_);
  mutex_.AwaitWithTimeout(absl::Condition(&idle_), absl::Seconds(1));
}

void Outbox::Work() {
  const auto roused = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return closing_ || !waiting_.empty();
  };
  while (true) {
    std::vector<std::string> batch;
    int64_t dropped = 0;
    {
      const absl::MutexLock lock(mutex_, absl::Condition(&roused));
      if (waiting_.empty()) return;
      batch.swap(waiting_);
      std::swap(dropped, dropped_);
    }
    send_(batch, dropped);
    const absl::MutexLock lock(mutex_);
    idle_ = waiting_.empty();
    mutex_.AwaitWithTimeout(absl::Condition(&closing_), pause_);
  }
}

}  // namespace sonofold
