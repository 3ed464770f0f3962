// The one pool of threads on which a process computes.

#pragma once

#include <functional>
#include <map>
#include <thread>
#include <type_traits>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "common/base/parallel.h"
#include "common/serving/call.h"
#include "common/serving/metrics.h"

namespace sonofold {

// The oldest call's tasks go first, so calls finish in turn and few hold decoded images at once.
// The queue's length is bounded by the calls that the server admits. Thread-safe.
class WorkerPool {
 public:
  WorkerPool(int threads, Metrics& metrics);
  ~WorkerPool();  // Finishes the queue first.
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  int size() const { return static_cast<int>(workers_.size()); }

  // Runs `work`, which returns a StatusOr, unless by its turn nobody wants the answer.
  template <typename Work, typename T = std::invoke_result_t<Work>::value_type>
  Future<T> Submit(const Call& call, Work work) {
    const Promise<T> promise;
    Enqueue(call.arrival, [call, promise, work = std::move(work)]() mutable {
      const absl::Status wanted = call.CheckWanted();
      promise.Set(wanted.ok() ? CatchExceptions(work) : wanted);
    });
    return promise.future();
  }

  // For a task that has independent parts. Its own thread does them, helped by any that are idle.
  ForEach Sharing();

  // A service's method as an endpoint that runs here. `service` must outlive it.
  template <typename Service, typename Request, typename Response>
  Endpoint<Request, Response> Bind(const Service& service,
                                   absl::StatusOr<Response> (Service::*method)(const Request&)
                                       const) {
    return [this, &service, method](const Call& call, Request request) {
      return Submit(call, [&service, method, request = std::move(request)] {
        return (service.*method)(request);
      });
    };
  }

  // The same for a method that needs the call, as to reserve memory.
  template <typename Service, typename Request, typename Response>
  Endpoint<Request, Response> Bind(const Service& service,
                                   absl::StatusOr<Response> (Service::*method)(const Call&,
                                                                               const Request&)
                                       const) {
    return [this, &service, method](const Call& call, Request request) {
      return Submit(call, [&service, method, call, request = std::move(request)] {
        return (service.*method)(call, request);
      });
    };
  }

 private:
  struct Task {
    std::move_only_function<void()> run;
    absl::Time queued;
  };

  void Enqueue(absl::Time call_arrival, std::move_only_function<void()> run);
  void Work();

  Metrics& metrics_;
  absl::Mutex mutex_;
  std::multimap<absl::Time, Task> queue_ ABSL_GUARDED_BY(mutex_);
  int idle_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::jthread> workers_;
};

}  // namespace sonofold
