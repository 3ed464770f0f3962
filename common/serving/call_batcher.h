#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "common/serving/call.h"

namespace sonofold {

// Sends requests to some services in rounds of one call to each. The requests that arrive while
// every replica has a round go together in the next. There is no timer, so a lone request waits for
// nothing. Each keeps its own id, and can be cancelled by itself. Thread-safe.
//
// A Request and its Response have as many repeated `items`.
template <typename Request, typename Response>
class CallBatcher : public std::enable_shared_from_this<CallBatcher<Request, Response>> {
 public:
  CallBatcher(std::vector<Endpoint<Request, Response>> services, std::function<int()> replicas)
      : services_(std::move(services)), replicas_(std::move(replicas)) {}

  // The answer of each service of those numbers.
  std::vector<Future<Response>> Ask(const Call& call, std::span<const int> services,
                                    Request request) {
    const auto caller = std::make_shared<Caller>(call, std::move(request));
    std::vector<Future<Response>> answers;
    for (const int service : services) answers.push_back(caller->answers[service].promise.future());
    caller->on_cancel.emplace(call.cancellation, [weak = std::weak_ptr(caller)] {
      const std::shared_ptr<Caller> cancelled = weak.lock();
      if (cancelled == nullptr) return;
      for (Answer& answer : cancelled->answers | std::views::values)
        answer.Set(cancelled->call.CheckWanted());
    });
    {
      const absl::MutexLock lock(mutex_);
      waiting_.push_back(caller);
    }
    StartRound(/*ended=*/0);
    return answers;
  }

 private:
  using OnCancel = std::stop_callback<std::function<void()>>;

  static constexpr int kMaxCallersInARound = 32;

  struct Answer {
    // The first stands: the service's, or that nobody waits for it.
    void Set(absl::StatusOr<Response> result) {
      if (!is_set.exchange(true)) promise.Set(std::move(result));
    }

    Promise<Response> promise;
    std::atomic<bool> is_set = false;
  };

  struct Caller {
    Caller(Call own, Request asked)
        : call(std::move(own)), items(asked.items_size()), request(std::move(asked)) {}

    Call call;
    int items;
    Request request;
    std::map<int, Answer> answers;  // By service.
    std::optional<OnCancel> on_cancel;
  };

  // One service's call in a round. It lasts for as long as any of its callers waits.
  struct Batch {
    Future<Response> Send(const Endpoint<Request, Response>& endpoint) {
      Call call = callers[0]->call;
      const std::stop_source stop;
      call.cancellation = stop.get_token();
      const auto waiting = std::make_shared<std::atomic<size_t>>(callers.size());
      Request all;
      for (const std::shared_ptr<Caller>& caller : callers) {
        if (caller == callers[0]) {
          all = caller->answers.size() == 1 ? std::move(caller->request) : Request(caller->request);
        } else {
          all.MergeFrom(caller->request);
          call.deadline = std::max(call.deadline, caller->call.deadline);
          call.companions.push_back({caller->call.request_id, caller->call.traceparent});
        }
        on_cancel.emplace_back(caller->call.cancellation, [stop = stop, waiting]() mutable {
          if (--*waiting == 0) stop.request_stop();
        });
      }
      items = all.items_size();
      return endpoint(call, std::move(all));
    }

    void HandOut(absl::StatusOr<Response> all) {
      if (all.ok() && all->items_size() != items) all = absl::InternalError("an answer is missing");
      for (int next = 0; const std::shared_ptr<Caller>& caller : callers) {
        if (!all.ok()) {
          caller->answers.at(service).Set(all.status());
          continue;
        }
        Response own;
        for (int i = 0; i < caller->items; ++i) own.add_items()->Swap(all->mutable_items(next++));
        caller->answers.at(service).Set(std::move(own));
      }
    }

    int service = 0;
    std::vector<std::shared_ptr<Caller>> callers;
    int items = 0;
    std::deque<OnCancel> on_cancel;
  };

  void StartRound(int ended) {
    std::map<int, std::shared_ptr<Batch>> batches;
    {
      const absl::MutexLock lock(mutex_);
      rounds_ -= ended;
      if (rounds_ >= std::max(1, replicas_())) return;
      std::erase_if(waiting_,
                    [](const auto& caller) { return caller->call.cancellation.stop_requested(); });
      for (int taken = 0; !waiting_.empty() && taken < kMaxCallersInARound; ++taken) {
        for (const int service : waiting_.front()->answers | std::views::keys) {
          if (!batches.contains(service)) batches[service] = std::make_shared<Batch>(service);
          batches[service]->callers.push_back(waiting_.front());
        }
        waiting_.pop_front();
      }
      if (batches.empty()) return;
      ++rounds_;
    }
    // A round does not wait for the last fifth of its services, which may be frozen.
    const auto awaited =
        std::make_shared<std::atomic<int64_t>>(std::ssize(batches) - std::ssize(batches) / 5);
    for (const std::shared_ptr<Batch>& batch : batches | std::views::values) {
      batch->Send(services_[batch->service])
          .Then([self = this->shared_from_this(), batch, awaited](absl::StatusOr<Response> result) {
            batch->HandOut(std::move(result));
            if (--*awaited == 0) self->StartRound(/*ended=*/1);
          });
    }
  }

  const std::vector<Endpoint<Request, Response>> services_;
  const std::function<int()> replicas_;
  absl::Mutex mutex_;
  std::deque<std::shared_ptr<Caller>> waiting_ ABSL_GUARDED_BY(mutex_);
  int rounds_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace sonofold
