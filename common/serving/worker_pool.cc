#include "common/serving/worker_pool.h"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <latch>
#include <opencv2/core/utility.hpp>

namespace sonofold {
namespace {

// Parts of one task, which any thread may take. A helper that comes late finds none left.
class Parts {
 public:
  Parts(int count, absl::FunctionRef<void(int)> work)
      : count_(count), work_(work), unfinished_(count) {}

  void Work() {
    for (int part = next_++; part < count_; part = next_++) {
      try {
        work_(part);
      } catch (...) {
        if (!failed_.exchange(true)) failure_ = std::current_exception();
      }
      unfinished_.count_down();
    }
  }

  void Finish() {
    unfinished_.wait();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  const int count_;
  const absl::FunctionRef<void(int)> work_;
  std::atomic<int> next_ = 0;
  std::latch unfinished_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

}  // namespace

WorkerPool::WorkerPool(int threads, Metrics& metrics) : metrics_(metrics), workers_(threads) {
  cv::setNumThreads(0);  // OpenCV would start a pool of its own, sized by the node.
  // Or each large image's buffers would go back to the kernel, and take longer to fault in again
  // than to fill.
  constexpr int kKeptBytes = 32 << 20;
  mallopt(M_MMAP_THRESHOLD, kKeptBytes);
  mallopt(M_TRIM_THRESHOLD, kKeptBytes);
  for (std::jthread& worker : workers_) worker = std::jthread([this] { Work(); });
}

WorkerPool::~WorkerPool() {
  const absl::MutexLock lock(mutex_);
  stopping_ = true;
}

void WorkerPool::Enqueue(absl::Time call_arrival, std::move_only_function<void()> run) {
  const absl::MutexLock lock(mutex_);
  queue_.emplace(call_arrival, Task{std::move(run), absl::Now()});
  metrics_.SetQueueDepth(queue_.size());
}

ForEach WorkerPool::Sharing() {
  return [this](int count, absl::FunctionRef<void(int)> work) {
    const auto parts = std::make_shared<Parts>(count, work);
    {
      const absl::MutexLock lock(mutex_);
      for (auto helpers = std::min<int64_t>(count - 1, idle_ - std::ssize(queue_)); helpers > 0;
           --helpers) {
        queue_.emplace(absl::InfinitePast(), Task{[parts] { parts->Work(); }, absl::Now()});
      }
    }
    parts->Work();
    parts->Finish();
  };
}

void WorkerPool::Work() {
  // IPP asks for the processor's vendor in every call, which a virtual machine has to trap.
  cv::ipp::setUseIPP(false);
  const auto roused = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return stopping_ || !queue_.empty();
  };
  while (true) {
    Task task;
    {
      const absl::MutexLock lock(mutex_);
      ++idle_;
      mutex_.Await(absl::Condition(&roused));
      --idle_;
      if (queue_.empty()) return;
      task = std::move(queue_.extract(queue_.begin()).mapped());
      metrics_.SetQueueDepth(queue_.size());
    }
    metrics_.RecordQueueWait(absl::Now() - task.queued);
    task.run();
  }
}

}  // namespace sonofold
