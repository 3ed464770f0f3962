// The process's Prometheus metrics. Thread-safe. Label values come from our code, never a caller.

#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace prometheus {
class Registry;
}

namespace sonofold {

class Metrics {
 public:
  Metrics();
  ~Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;

  // Serves /metrics at HOST:PORT, and returns the port, which is a free one if PORT is 0.
  absl::StatusOr<int> Expose(const std::string& address);

  // For a program with metrics of its own.
  prometheus::Registry& registry();

  void RecordCall(const std::string& method, absl::StatusCode code, absl::Duration time);
  void RecordStage(const std::string& stage, absl::Duration time);
  // As the gateway sees it, queueing and transport included.
  void RecordFold(int fold, absl::Duration time);
  // In the network alone.
  void RecordFoldCompute(int fold, absl::Duration time);
  void RecordQueueWait(absl::Duration time);
  void SetQueueDepth(size_t tasks);

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace sonofold
