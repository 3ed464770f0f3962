#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/server_callback.h>

#include <deque>
#include <functional>
#include <memory>
#include <stop_token>

#include "absl/synchronization/mutex.h"
#include "common/serving/clock.h"
#include "common/serving/stream.h"

namespace sonofold {

// A Stream over a gRPC call. It owns itself until gRPC says that the call is over.
template <typename Request, typename Response>
class StreamReactor final : public grpc::ServerBidiReactor<Request, Response> {
 public:
  // A caller that neither sends nor takes anything for `patience` is cancelled, within twice that.
  static StreamReactor* Start(grpc::CallbackServerContext* context, absl::Duration patience) {
    const auto reactor = std::make_shared<StreamReactor>();
    reactor->self_ = reactor;
    const absl::MutexLock lock(reactor->mutex_);
    reactor->context_ = context;
    reactor->Watch(patience);
    return reactor.get();
  }

  std::stop_token cancellation() const { return stop_.get_token(); }

  Stream<Request, Response> stream() {
    return {.read = [this] { return Read(); },
            .write = [this](Response response) { Write(std::move(response)); },
            .flush =
                [this] {
                  const Promise<bool> sent;
                  WhenSent([sent] { sent.Set(true); });
                  return sent.future();
                },
            .unsent_bytes = [this] { return unsent_bytes_.load(); }};
  }

  // Calls `finish` once all that was written has gone out, or cannot.
  void WhenSent(std::move_only_function<void()> finish) {
    {
      const absl::MutexLock lock(mutex_);
      if (!outbox_.empty()) std::swap(finish, when_sent_);
    }
    if (finish) finish();
  }

 private:
  Future<std::optional<Request>> Read() {
    reading_ = {};
    Future<std::optional<Request>> next = reading_.future();
    this->StartRead(&request_);
    return next;
  }

  void OnReadDone(bool ok) override {
    moved_ = true;
    const Promise<std::optional<Request>> read = reading_;
    read.Set(ok ? std::optional(std::move(request_)) : std::nullopt);
  }

  void Write(Response response) {
    const Response* first = nullptr;
    {
      const absl::MutexLock lock(mutex_);
      if (broken_) return;
      unsent_bytes_ += response.ByteSizeLong();
      outbox_.push_back(std::move(response));
      if (outbox_.size() == 1) first = &outbox_.front();
    }
    if (first != nullptr) this->StartWrite(first);
  }

  void OnWriteDone(bool ok) override {
    moved_ = true;
    const Response* next = nullptr;
    std::move_only_function<void()> finish;
    {
      const absl::MutexLock lock(mutex_);
      broken_ = !ok;
      unsent_bytes_ -= outbox_.front().ByteSizeLong();
      ok ? outbox_.pop_front() : outbox_.clear();
      if (outbox_.empty()) {
        std::swap(finish, when_sent_);
      } else {
        next = &outbox_.front();
      }
    }
    if (next != nullptr) this->StartWrite(next);
    if (finish) finish();
  }

  void Watch(absl::Duration patience) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    alarm_ = Clock::Real().After(patience, [weak = std::weak_ptr(self_), patience] {
      const std::shared_ptr<StreamReactor> reactor = weak.lock();
      if (reactor == nullptr) return;
      const absl::MutexLock lock(reactor->mutex_);
      if (reactor->context_ == nullptr) return;
      reactor->moved_.exchange(false) ? reactor->Watch(patience) : reactor->context_->TryCancel();
    });
  }

  void OnCancel() override { stop_.request_stop(); }

  void OnDone() override {
    std::shared_ptr<StreamReactor> last;  // Outlives the lock.
    const absl::MutexLock lock(mutex_);
    context_ = nullptr;
    last = std::move(self_);
  }

  std::shared_ptr<StreamReactor> self_;
  std::stop_source stop_;
  Request request_;
  Promise<std::optional<Request>> reading_;
  std::atomic<bool> moved_ = false;
  std::atomic<size_t> unsent_bytes_ = 0;

  absl::Mutex mutex_;
  grpc::CallbackServerContext* context_ ABSL_GUARDED_BY(mutex_) = nullptr;
  Timer alarm_ ABSL_GUARDED_BY(mutex_);
  std::deque<Response> outbox_ ABSL_GUARDED_BY(mutex_);  // Its first is being sent.
  bool broken_ ABSL_GUARDED_BY(mutex_) = false;
  std::move_only_function<void()> when_sent_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sonofold
