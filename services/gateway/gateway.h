#pragma once

#include "common/client/api.h"
#include "services/gateway/analysis.h"

namespace sonofold {

// Leads each request through the other services. No thread waits for any of them. Thread-safe; it
// must outlive its calls.
class Gateway {
 public:
  Gateway(const Bundle& bundle, Backends backends, WorkerPool& workers, Metrics& metrics)
      : services_{bundle, std::move(backends), workers, metrics} {
    metrics.SetBaselineScore(bundle.baseline_score());
  }

  Future<v1::SegmentResponse> Segment(Call call, v1::SegmentRequest request) const;
  Future<v1::ClassifyResponse> Classify(Call call, v1::ClassifyRequest request) const;
  v1::GetModelInfoResponse ModelInfo(const Call& call) const;

  // Those and the calls of streams, as endpoints.
  Api api() const;

  // Sends a phantom through every service and every fold. Blocks.
  absl::Status WarmUp() const;

 private:
  // A Classify reply has every field of a Segment reply, so it is the answer to both.
  Services services_;
};

}  // namespace sonofold
