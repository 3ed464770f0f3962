#pragma once

#include <prometheus/counter.h>
#include <prometheus/family.h>
#include <prometheus/gauge.h>

#include "common/serving/metrics.h"
#include "services/pacs/spool.h"

namespace sonofold::pacs {

// Thread-safe. Label values come from our code, never from a file or a peer.
class BridgeMetrics {
 public:
  explicit BridgeMetrics(Metrics& metrics);

  // "queued", "refused", "analysed", "delivered" or "failed".
  void Count(const char* event) { images_.Add({{"event", event}}).Increment(); }
  // "delivered" or "failed".
  void CountStudy(const char* event) { studies_.Add({{"event", event}}).Increment(); }
  void CountSkipped(const char* reason) { skipped_.Add({{"reason", reason}}).Increment(); }
  // "gateway" or "pacs".
  void CountRetry(const char* peer) { retries_.Add({{"peer", peer}}).Increment(); }

  void MeasureBacklog(const Spool& spool, absl::Duration quiet);

 private:
  prometheus::Family<prometheus::Counter>& images_;
  prometheus::Family<prometheus::Counter>& studies_;
  prometheus::Family<prometheus::Counter>& skipped_;
  prometheus::Family<prometheus::Counter>& retries_;
  prometheus::Gauge& backlog_;
  prometheus::Gauge& open_;
  prometheus::Gauge& oldest_;
  prometheus::Gauge& failed_;
};

}  // namespace sonofold::pacs
