#include "common/serving/log.h"

#include <atomic>
#include <cstdio>
#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/log/globals.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "common/serving/outbox.h"

namespace sonofold {
namespace {

using OrderedJson = nlohmann::ordered_json;

class Sink final : public absl::LogSink {
 public:
  explicit Sink(std::string service) : service_(std::move(service)) {}

  void Send(const absl::LogEntry& entry) override {
    Add(entry.log_severity(), {{"message", entry.text_message()}});
    if (entry.log_severity() == absl::LogSeverity::kFatal) Flush();
  }
  // Not through the outbox: it may be the last that a failing library says.
  void WriteStray(std::string_view text) const {
    std::cerr << Line(absl::LogSeverity::kWarning, {{"message", absl::StripAsciiWhitespace(text)}});
  }

  void Flush() override { lines_.Flush(); }

  void Add(absl::LogSeverity level, const OrderedJson& fields) { lines_.Add(Line(level, fields)); }

 private:
  std::string Line(absl::LogSeverity level, const OrderedJson& fields) const {
    OrderedJson line = {
        {"time", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone())},
        {"level", absl::AsciiStrToLower(absl::LogSeverityName(level))},
        {"service", service_}};
    line.update(fields);
    return line.dump(-1, ' ', /*ensure_ascii=*/true, OrderedJson::error_handler_t::replace) + "\n";
  }

  void Write(const std::vector<std::string>& lines, int64_t dropped) const {
    std::cerr << absl::StrJoin(lines, "");
    if (dropped == 0) return;
    std::cerr << Line(
        absl::LogSeverity::kError,
        {{"message", "lines were dropped, as the log was not read"}, {"lines", dropped}});
  }

  const std::string service_;
  Outbox lines_{std::bind_front(&Sink::Write, this), absl::Milliseconds(10)};
};

std::atomic<Sink*> sink;  // Never destroyed: libraries' threads log until the process ends.

}  // namespace

void StartLog(std::string service) {
  sink = new Sink(std::move(service));
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfinity);
  absl::AddLogSink(sink);
  std::atexit(FlushLog);
  // libpng, for one, prints to C's stream. C++'s keeps the real one.
  stderr = fopencookie(sink, "w", {.write = [](void* to, const char* text, size_t size) {
                         static_cast<const Sink*>(to)->WriteStray({text, size});
                         return static_cast<ssize_t>(size);
                       }});
  setlinebuf(stderr);
}

void LogCall(const CallRecord& call) {
  if (sink == nullptr) return;
  sink.load()->Add(
      call.status.ok() ? absl::LogSeverity::kInfo : absl::LogSeverity::kWarning,
      {{"method", call.method},
       {"request_id", call.request_id},
       {"code", absl::StatusCodeToString(call.status.code())},
       {"message", call.status.message()},
       {"caller", call.caller},
       {"peer", call.peer},
       {"milliseconds", absl::ToDoubleMilliseconds(absl::Trunc(call.time, absl::Microseconds(1)))},
       {"trace_id", call.span.trace_id}});
}

void LogAudit(const std::vector<std::pair<std::string, std::string>>& fields) {
  if (sink == nullptr) return;
  OrderedJson line;
  for (const auto& [name, value] : fields) line[name] = value;
  sink.load()->Add(absl::LogSeverity::kInfo, line);
}

void FlushLog() {
  if (sink != nullptr) sink.load()->Flush();
}

}  // namespace sonofold
