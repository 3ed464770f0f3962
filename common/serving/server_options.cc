#include "common/serving/server_options.h"

#include "common/base/status.h"
#include "common/serving/address.h"

namespace sonofold {

void ProcessOptions::AddFlags(CommandLine& command) {
  command.Setting("--bundle", &bundle, "The model bundle's folder");
  command.Setting("--threads", &threads, "Worker threads; by default, the cgroup's cores");
  command.Range("--threads", 1, 1024);
}

void ProcessOptions::AddCalibrationFlag(CommandLine& command) {
  command.Setting("--calibration", &calibration, "A site's thresholds, from sonofold calibrate");
}

void ServerOptions::AddFlags(CommandLine& command) {
  command.Setting("--listen", &listen, "HOST:PORT for gRPC; port 0 takes a free one");
  command.Setting("--http", &http, "HOST:PORT for /metrics and probes; port 0 takes a free one");
  security.AddFlags(command);
  command.Setting("--insecure", &insecure,
                  "Allow listening beyond loopback without TLS and authentication");
  command.Setting("--max-calls", &max_calls, "Calls in progress at once; more are refused");
  command.Range("--max-calls", 1, 100000);
  command.Setting("--max-megabytes", &max_megabytes,
                  "Of files, decoders and pixels that calls in progress hold; more are refused");
  command.Range("--max-megabytes", 128, 1000000);
  command.Setting("--max-call-seconds", &max_call_seconds,
                  "The longest that a call may take, or a clip stand still");
  command.Range("--max-call-seconds", 1, 86400);
  command.Setting("--drain-delay-seconds", &drain_delay_seconds,
                  "After SIGTERM, how long to take new calls while health says NOT_SERVING");
  command.Range("--drain-delay-seconds", 0, 3600);
  command.Setting("--drain-seconds", &drain_seconds, "Then, how long calls have to finish");
  command.Range("--drain-seconds", 0, 3600);
  command.Setting("--otlp-endpoint", &otlp_endpoint,
                  "An OpenTelemetry collector for spans, such as http://127.0.0.1:4318");
  command.Setting("--trace-percent", &trace_percent,
                  "Of the calls that bring no trace, those to sample");
  command.Range("--trace-percent", 0, 100);
  process.AddFlags(command);
}

absl::Status ServerOptions::Check() const {
  RETURN_IF_ERROR(
      About("--listen", CheckAddress(listen, insecure || (!security.certificate.empty() &&
                                                          security.authenticates()))));
  RETURN_IF_ERROR(security.oidc.Check());
  return About("--http", ParseAddress(http).status());
}

}  // namespace sonofold
