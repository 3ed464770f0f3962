#include "common/serving/tracer.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "absl/log/log.h"
#include "absl/random/random.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/serving/call.h"
#include "common/serving/http.h"

namespace sonofold {
namespace {

using Json = nlohmann::json;

bool IsHex(std::string_view text, size_t digits) {
  return text.size() == digits &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool IsId(std::string_view text, size_t digits) {
  return IsHex(text, digits) && text.find_first_not_of('0') != std::string_view::npos;
}

Json Attribute(const char* key, const std::string& value) {
  return {{"key", key}, {"value", {{"stringValue", value}}}};
}

// OTLP/HTTP has a client try again, after pauses that grow and vary, unless the collector has said
// that the spans themselves are at fault.
absl::Status Export(const HttpCall& call) {
  constexpr int kMaxTries = 4;
  absl::InsecureBitGen random;
  absl::Duration pause = absl::Milliseconds(250);
  for (int tries = 1;; ++tries, pause *= 2) {
    const absl::StatusOr<HttpResponse> answer = Fetch(call);
    if (answer.ok() && answer->status / 100 == 2) return absl::OkStatus();
    const bool may_pass =
        answer.ok() ? std::ranges::contains(std::array{429, 502, 503, 504}, answer->status)
                    : absl::IsUnavailable(answer.status());
    if (!may_pass || tries == kMaxTries) {
      return answer.ok() ? absl::UnavailableError(absl::StrCat("HTTP status ", answer->status))
                         : answer.status();
    }
    absl::SleepFor(pause * absl::Uniform(random, 0.7, 1.3));
  }
}

}  // namespace

Tracer::Tracer(const std::string& service, const std::string& endpoint, int percent)
    : percent_(percent) {
  if (endpoint.empty()) return;
  const auto send = [origin = std::string(absl::StripSuffix(endpoint, "/")),
                     name = Attribute("service.name", service).dump()](
                        const std::vector<std::string>& spans, int64_t /*dropped*/) {
    const absl::Status sent = Export(
        {.url = origin + "/v1/traces",
         .type = "application/json",
         .body = absl::StrFormat(
             R"({"resourceSpans":[{"resource":{"attributes":[%s]},"scopeSpans":[{"spans":[%s]}]}]})",
             name, absl::StrJoin(spans, ","))});
    if (!sent.ok()) LOG_EVERY_N_SEC(WARNING, 60) << "spans were dropped: " << sent.message();
  };
  spans_.emplace(send, absl::Seconds(1));
}

Span Tracer::Start(std::string_view traceparent) const {
  Span span{.id = RequestId().substr(0, 16)};
  const std::vector<std::string> parts = absl::StrSplit(traceparent, '-');
  if (parts.size() >= 4 && IsHex(parts[0], 2) && parts[0] != "ff" && IsId(parts[1], 32) &&
      IsId(parts[2], 16) && IsHex(parts[3], 2)) {
    span.trace_id = parts[1];
    span.parent_id = parts[2];
    span.sampled = std::stoi(parts[3], nullptr, 16) % 2 == 1;
  } else {
    thread_local absl::InsecureBitGen random;
    span.trace_id = RequestId();
    span.sampled = absl::Uniform(random, 0, 100) < percent_;
  }
  return span;
}

void Tracer::End(const CallRecord& call) {
  if (!spans_ || !call.span.sampled) return;
  constexpr int kServerKind = 2;
  constexpr int kErrorStatus = 2;
  spans_->Add(Json{{"traceId", call.span.trace_id},
                   {"spanId", call.span.id},
                   {"parentSpanId", call.span.parent_id},
                   {"name", call.method},
                   {"kind", kServerKind},
                   {"startTimeUnixNano", std::to_string(absl::ToUnixNanos(call.start))},
                   {"endTimeUnixNano", std::to_string(absl::ToUnixNanos(call.start + call.time))},
                   {"attributes",
                    {Attribute("sonofold.request_id", call.request_id),
                     Attribute("sonofold.code", absl::StatusCodeToString(call.status.code()))}},
                   {"status", {{"code", call.status.ok() ? 0 : kErrorStatus}}}}
                  .dump());
}

}  // namespace sonofold
