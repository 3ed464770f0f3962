// Calls that are a stream of requests and a stream of responses.

#pragma once

#include <functional>
#include <optional>

#include "common/serving/call.h"

namespace sonofold {

// The caller, as the method sees it.
template <typename Request, typename Response>
struct Stream {
  // The next request, or nothing after the last. One read at a time.
  std::function<Future<std::optional<Request>>()> read;
  // Never waits for the caller.
  std::function<void(Response)> write;
  // Comes once the caller has taken all that was written, or is gone.
  std::function<Future<bool>()> flush = [] { return Ready<bool>(true); };
  // Of what was written, and the caller has yet to take.
  std::function<size_t()> unsent_bytes = [] { return 0; };
};

// Like Endpoint. The future's value means nothing; it comes when the method is done with the
// stream.
template <typename Request, typename Response>
using StreamEndpoint = std::function<Future<bool>(const Call&, Stream<Request, Response>)>;

}  // namespace sonofold
