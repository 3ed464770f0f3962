#pragma once

#include <memory>
#include <string>

#include "absl/synchronization/mutex.h"
#include "common/base/command_line.h"
#include "common/serving/call.h"
#include "common/serving/metrics.h"
#include "common/serving/security.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold {

struct ShadowOptions {
  std::string server;  // HOST:PORT, or empty for none.
  ClientSecurity security;
  bool insecure = false;

  void AddFlags(CommandLine& command);
};

// A second server, with another bundle, that scores the same images. No caller waits for it or sees
// its answers: they are only counted. Thread-safe.
class Shadow {
 public:
  // Null if the options name none. `metrics` must outlive it.
  static absl::StatusOr<std::shared_ptr<Shadow>> Connect(const ShadowOptions& options,
                                                         Metrics& metrics);

  Shadow(Endpoint<v1::ClassifyRequest, v1::ClassifyResponse> classify, Metrics& metrics)
      : classify_(std::move(classify)), metrics_(metrics) {}
  ~Shadow();  // Waits for its calls.
  Shadow(const Shadow&) = delete;
  Shadow& operator=(const Shadow&) = delete;

  // `grey` is the image that `ours` answers. While the other server is behind, it is skipped.
  void Compare(const Call& call, std::string grey, const v1::ClassifyResponse& ours);

 private:
  Endpoint<v1::ClassifyRequest, v1::ClassifyResponse> classify_;
  Metrics& metrics_;
  std::stop_source stop_;
  absl::Mutex mutex_;
  int in_flight_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace sonofold
