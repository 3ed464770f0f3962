#pragma once

#include <memory>
#include <span>
#include <vector>

#include "common/serving/call_batcher.h"
#include "common/serving/metrics.h"
#include "common/serving/worker_pool.h"
#include "services/gateway/backends.h"

namespace sonofold {

// What the gateway works with. Thread-safe.
class Services {
 public:
  Services(const Bundle& served, Backends endpoints, WorkerPool& pool, Metrics& exposed);

  // The masks of each of those folds. These two go in batches with whatever else is waiting.
  std::vector<Future<internal::v1::MarkResponse>> Mark(
      const Call& call, std::span<const int> folds,
      const internal::v1::PreprocessResponse& image) const;
  Future<internal::v1::FinishedImage> Finish(Call call, internal::v1::UnfinishedImage image) const;

  const Bundle& bundle;
  const Backends backends;
  WorkerPool& workers;
  Metrics& metrics;

 private:
  using FoldBatcher = CallBatcher<internal::v1::MarkRequest, internal::v1::MarkResponse>;
  using FinishBatcher = CallBatcher<internal::v1::FinishRequest, internal::v1::FinishResponse>;

  std::shared_ptr<FoldBatcher> folds_;
  std::shared_ptr<FinishBatcher> classifier_;
};

}  // namespace sonofold
