#include "common/serving/worker_pool.h"

#include <malloc.h>

#include <opencv2/core/utility.hpp>

namespace sonofold {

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

void WorkerPool::Work() {
  // IPP asks for the processor's vendor in every call, which a virtual machine has to trap.
  cv::ipp::setUseIPP(false);
  const auto roused = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return stopping_ || !queue_.empty();
  };
  while (true) {
    Task task;
    {
      const absl::MutexLock lock(mutex_, absl::Condition(&roused));
      if (queue_.empty()) return;
      task = std::move(queue_.extract(queue_.begin()).mapped());
      metrics_.SetQueueDepth(queue_.size());
    }
    metrics_.RecordQueueWait(absl::Now() - task.queued);
    task.run();
  }
}

}  // namespace sonofold
