#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "common/serving/future.h"

namespace sonofold {

inline constexpr const char* kRequestIdKey = "x-request-id";

// `offered`, if it is safe to put in a log or a header; else 32 random hex digits.
std::string RequestId(std::string_view offered = "");

// What travels with a request through every stage.
struct Call {
  std::string request_id = RequestId();
  absl::Time arrival = absl::Now();
  absl::Time deadline = absl::InfiniteFuture();
  std::stop_token cancellation;

  // CANCELLED or DEADLINE_EXCEEDED, once nobody is waiting for the answer.
  absl::Status CheckWanted() const;
};

// One method of a service, wherever it runs. WorkerPool::Bind makes one that runs in this process,
// and Connect one that goes over gRPC. Thread-safe.
template <typename Request, typename Response>
using Endpoint = std::function<Future<Response>(const Call&, Request)>;

}  // namespace sonofold
