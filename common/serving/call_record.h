#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace sonofold {

// A call's place in a W3C trace. The ids are lower-case hex.
struct Span {
  std::string trace_id;
  std::string id;
  std::string parent_id;  // Empty at the root.
  bool sampled = false;

  std::string Traceparent() const {
    return "00-" + trace_id + "-" + id + (sampled ? "-01" : "-00");
  }
};

// What the log and the trace say of a call. It holds nothing of the image or its patient.
struct CallRecord {
  std::string method;
  std::string request_id;
  std::string caller;  // Empty if not authenticated.
  std::string peer;
  Span span;
  absl::Time start;
  absl::Duration time;
  absl::Status status;
};

}  // namespace sonofold
