#pragma once

#include <filesystem>
#include <string>

#include "absl/status/status.h"
#include "common/base/command_line.h"
#include "common/base/files.h"
#include "common/base/parallel.h"
#include "common/serving/security.h"

namespace sonofold {

// What every process that answers requests needs, server or not.
struct ProcessOptions {
  std::filesystem::path bundle = ShippedPath("models/default");
  std::filesystem::path calibration;
  int threads = UsableCores();

  void AddFlags(CommandLine& command);
  // For a process that holds a gateway.
  void AddCalibrationFlag(CommandLine& command);
};

struct ServerOptions {
  std::string listen = "127.0.0.1:0";
  std::string http = "127.0.0.1:0";
  ServerSecurity security;
  bool insecure = false;
  int max_calls = 64;
  int max_megabytes = 512;
  int max_call_seconds = 60;
  int drain_delay_seconds = 0;
  int drain_seconds = 20;
  std::string otlp_endpoint;
  int trace_percent = 100;
  ProcessOptions process;

  void AddFlags(CommandLine& command);

  // Fails if an address is malformed, or `listen` is beyond loopback and not secured or `insecure`.
  absl::Status Check() const;
};

}  // namespace sonofold
