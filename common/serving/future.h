// The result of work that finishes later, on some other thread. No thread waits for it.
//
// A function that returns a Future may be a coroutine. It starts at once. In it, `co_await` on a
// Future or a Status gives the value, or ends the function with that failure:
//
//   Future<Outline> Gateway::Find(Call call, Image image) {
//     co_await Validate(image);
//     const Frame frame = co_await preprocess_(call, image);
//     co_return co_await vote_(call, frame);
//   }
//
// It goes on in whichever thread finished the awaited work, so it must not block or compute for
// long, and what it takes by reference must outlive it.

#pragma once

#include <atomic>
#include <coroutine>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "absl/synchronization/notification.h"
#include "common/base/status.h"

namespace sonofold {

template <typename T>
class Future;

// The producer's end. Set it exactly once. Copies are the same promise.
template <typename T>
class Promise {
 public:
  Future<T> future() const { return Future<T>(*this); }

  void Set(absl::StatusOr<T> result) const {
    state_->result = std::move(result);
    Arrive();
  }

 private:
  friend class Future<T>;

  struct State {
    absl::StatusOr<T> result;
    std::move_only_function<void(absl::StatusOr<T>)> consumer;
    std::atomic<bool> one_is_here = false;
  };

  // Of the result and the consumer, whichever comes second hands the one to the other.
  void Arrive() const {
    const std::shared_ptr<State> state = state_;  // The consumer may destroy this promise.
    if (state->one_is_here.exchange(true)) state->consumer(std::move(state->result));
  }

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

template <typename T>
class [[nodiscard]] Future {
 public:
  class promise_type;  // NOLINT(readability-identifier-naming): the language's name.

  // Calls `consumer` with the result: now, if there is one, or else when there is.
  void Then(std::move_only_function<void(absl::StatusOr<T>)> consumer) && {
    promise_.state_->consumer = std::move(consumer);
    promise_.Arrive();
  }

  // Blocks. For programs and tests, never for a server's threads.
  absl::StatusOr<T> Wait() && {
    absl::StatusOr<T> result;
    absl::Notification done;
    std::move(*this).Then([&](absl::StatusOr<T> value) {
      result = std::move(value);
      done.Notify();
    });
    done.WaitForNotification();
    return result;
  }

 private:
  friend class Promise<T>;
  explicit Future(Promise<T> promise) : promise_(std::move(promise)) {}

  Promise<T> promise_;
};

template <typename T>
Future<T> Ready(absl::StatusOr<T> result) {
  const Promise<T> promise;
  promise.Set(std::move(result));
  return promise.future();
}

// Puts "subject: " before a failure's message. `subject` must outlive the future.
template <typename T>
Future<T> About(std::string_view subject, Future<T> future) {
  const Promise<T> promise;
  std::move(future).Then(
      [=](absl::StatusOr<T> result) { promise.Set(About(subject, std::move(result))); });
  return promise.future();
}

// The result, be it a value or a failure, for a coroutine that is to go on either way.
template <typename T>
Future<absl::StatusOr<T>> Attempt(Future<T> future) {
  const Promise<absl::StatusOr<T>> promise;
  std::move(future).Then([=](absl::StatusOr<T> result) {
    promise.Set(absl::StatusOr<absl::StatusOr<T>>(std::in_place, std::move(result)));
  });
  return promise.future();
}

// Every result, in order, once all have succeeded or failed.
template <typename T>
Future<std::vector<absl::StatusOr<T>>> All(std::vector<Future<T>> futures) {
  using Results = std::vector<absl::StatusOr<T>>;
  if (futures.empty()) return Ready<Results>(Results());
  const Promise<Results> promise;
  const auto results = std::make_shared<Results>(futures.size());
  const auto missing = std::make_shared<std::atomic<size_t>>(futures.size());
  for (size_t i = 0; i < futures.size(); ++i) {
    std::move(futures[i]).Then([=](absl::StatusOr<T> result) {
      (*results)[i] = std::move(result);
      if (--*missing == 0) promise.Set(std::move(*results));
    });
  }
  return promise.future();
}

// NOLINTBEGIN(readability-identifier-naming): the language's names.
template <typename T>
class Future<T>::promise_type {
 public:
  promise_type() = default;
  promise_type(const promise_type&) = delete;
  promise_type& operator=(const promise_type&) = delete;
  // The result goes out only now, after the coroutine's own variables have been destroyed.
  ~promise_type() { promise_.Set(std::move(result_)); }

  Future get_return_object() { return promise_.future(); }
  std::suspend_never initial_suspend() { return {}; }
  std::suspend_never final_suspend() noexcept { return {}; }
  void return_value(absl::StatusOr<T> result) { result_ = std::move(result); }
  void unhandled_exception() { result_ = CurrentExceptionStatus(); }

  template <typename U>
  auto await_transform(Future<U> future) {
    return Awaiter<U>{std::move(future), absl::StatusOr<U>()};
  }

  auto await_transform(const absl::Status& status) {
    return await_transform(status.ok() ? Ready<bool>(true) : Ready<bool>(status));
  }

 private:
  template <typename U>
  struct Awaiter {
    Future<U> future;
    absl::StatusOr<U> value;

    bool await_ready() { return false; }
    void await_suspend(std::coroutine_handle<promise_type> coroutine) {
      std::move(future).Then([this, coroutine](absl::StatusOr<U> result) {
        if (result.ok()) {
          value = std::move(result);
          coroutine.resume();
        } else {
          coroutine.promise().result_ = std::move(result).status();
          coroutine.destroy();
        }
      });
    }
    U await_resume() { return *std::move(value); }
  };

  Promise<T> promise_;
  absl::StatusOr<T> result_;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace sonofold
