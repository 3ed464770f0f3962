#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "common/serving/future.h"

namespace sonofold {

class Admission;

inline constexpr const char* kRequestIdKey = "x-request-id";
inline constexpr const char* kCompanionsKey = "sonofold-companions";  // "ID TRACEPARENT,…"
inline constexpr const char* kTraceKey = "traceparent";
inline constexpr const char* kAuthorizationKey = "authorization";

// `offered`, if it is safe to put in a log or a header; else 32 random hex digits.
std::string RequestId(std::string_view offered = "");

// Gives back what was reserved when its last copy is destroyed.
using Lease = std::shared_ptr<void>;

// Another request that shares a call, and is logged and traced with it.
struct Companion {
  std::string request_id;
  std::string traceparent;
};

// What travels with a request through every stage.
struct Call {
  std::string request_id = RequestId();
  absl::Time arrival = absl::Now();
  absl::Time deadline = absl::InfiniteFuture();
  std::stop_token cancellation;
  std::string traceparent;    // W3C's header, for the calls that this one makes.
  std::string authorization;  // Of a caller on whose behalf it is made.
  std::string caller;         // The name under which the server let it in, if it asks for one.
  Admission* admission = nullptr;
  std::vector<Companion> companions;

  // CANCELLED or DEADLINE_EXCEEDED, once nobody is waiting for the answer.
  absl::Status CheckWanted() const;

  // Counts more memory against the limit of the server that admitted the call.
  absl::StatusOr<Lease> Reserve(size_t bytes) const;

  // For one frame of a stream. It queues by itself, or a long stream would go before all later
  // calls, and has a deadline, or a stalled replica would hold the stream for ever.
  Call ForOneFrame() const;
};

// One method of a service, wherever it runs. WorkerPool::Bind makes one that runs in this process,
// and Connect one that goes over gRPC. Thread-safe.
template <typename Request, typename Response>
using Endpoint = std::function<Future<Response>(const Call&, Request)>;

}  // namespace sonofold
