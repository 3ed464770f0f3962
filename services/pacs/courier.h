#pragma once

#include <functional>
#include <map>
#include <string>

#include "common/client/api.h"
#include "services/pacs/bridge_metrics.h"
#include "services/pacs/spool.h"

namespace sonofold::pacs {

// Takes queued images to the gateway, and their results to the PACS.
class Courier {
 public:
  // Like SendResults.
  using Deliver = std::function<absl::Status(const v1::ClassifyResponse&)>;

  // `options` names the results that are wanted, and the operating point.
  Courier(const Spool& spool, Api gateway, v1::ClipOptions options, Deliver deliver,
          BridgeMetrics& metrics)
      : spool_(spool),
        gateway_(std::move(gateway)),
        options_(std::move(options)),
        deliver_(std::move(deliver)),
        metrics_(metrics) {}

  // Goes through the queue once, oldest first. An image that is put off waits by itself, and holds
  // up no other. Returns false if the gateway or the PACS cannot be reached.
  bool Round();

 private:
  struct Setback {
    int faults = 0;  // The gateway's internal errors.
    absl::Duration pause;
    absl::Time due;
  };

  absl::Status Process(const std::string& id);
  absl::StatusOr<v1::ClassifyResponse> Analyze(const std::string& id);
  absl::Status PutOff(const char* peer, const absl::Status& cause);

  const Spool& spool_;
  Api gateway_;
  v1::ClipOptions options_;
  Deliver deliver_;
  BridgeMetrics& metrics_;
  bool peer_is_down_ = false;
  std::map<std::string, Setback> setbacks_;  // By ID.
};

}  // namespace sonofold::pacs
