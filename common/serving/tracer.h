// W3C trace context, and spans for an OpenTelemetry collector.

#pragma once

#include <optional>
#include <string>

#include "common/serving/call_record.h"
#include "common/serving/outbox.h"

namespace sonofold {

// Thread-safe.
class Tracer {
 public:
  // `endpoint` takes OTLP over HTTP, such as http://127.0.0.1:4318. If it is empty, contexts are
  // only passed on. `percent` of the calls that bring no context are sampled.
  Tracer(const std::string& service, const std::string& endpoint, int percent);

  // A child of that header's span or, if it is not valid, the root of a new trace.
  Span Start(std::string_view traceparent) const;

  void End(const CallRecord& call);

 private:
  int percent_;
  std::optional<Outbox> spans_;
};

}  // namespace sonofold
