#include "common/serving/server_options.h"

#include <arpa/inet.h>

#include "absl/strings/numbers.h"
#include "common/base/status.h"

namespace sonofold {
namespace {

bool IsLoopback(const std::string& host) {
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) return ntohl(address.s_addr) >> 24 == 127;
  return host == "localhost" || host == "[::1]";
}

}  // namespace

absl::Status CheckAddress(const std::string& address, bool insecure) {
  const size_t colon = address.rfind(':');
  uint32_t port = 0;
  if (colon == std::string::npos || colon == 0 ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port > 65535) {
    return Invalid("'", address, "' is not HOST:PORT");
  }
  if (insecure || IsLoopback(address.substr(0, colon))) return absl::OkStatus();
  return Invalid(address, " is beyond loopback, where calls would be neither encrypted nor ",
                 "authenticated; add --insecure if the network is trusted");
}

std::string WithPort(const std::string& address, int port) {
  return absl::StrCat(address.substr(0, address.rfind(':')), ":", port);
}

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
  command.Setting("--http", &http, "HOST:PORT for /metrics; port 0 takes a free one");
  command.Setting("--insecure", &insecure, "Allow listening beyond loopback, in plain text");
  command.Setting("--max-calls", &max_calls, "Calls in progress at once; more are refused");
  command.Range("--max-calls", 1, 100000);
  command.Setting("--max-call-seconds", &max_call_seconds,
                  "The longest that a call may take, or a clip stand still");
  command.Range("--max-call-seconds", 1, 86400);
  command.Setting("--drain-delay-seconds", &drain_delay_seconds,
                  "After SIGTERM, how long to take new calls while health says NOT_SERVING");
  command.Range("--drain-delay-seconds", 0, 3600);
  command.Setting("--drain-seconds", &drain_seconds, "Then, how long calls have to finish");
  command.Range("--drain-seconds", 0, 3600);
  process.AddFlags(command);
}

absl::Status ServerOptions::Check() const {
  RETURN_IF_ERROR(About("--listen", CheckAddress(listen, insecure)));
  return About("--http", CheckAddress(http, insecure));
}

}  // namespace sonofold
