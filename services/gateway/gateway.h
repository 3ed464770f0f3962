#pragma once

#include <vector>

#include "common/bundle/bundle.h"
#include "common/serving/metrics.h"
#include "common/serving/worker_pool.h"
#include "services/gateway/api.h"
#include "services/gateway/backends.h"
#include "services/gateway/question.h"

namespace sonofold {

// Leads each request through the other services. No thread waits for any of them. Thread-safe; it
// must outlive its calls.
class Gateway {
 public:
  Gateway(const Bundle& bundle, Backends backends, WorkerPool& workers, Metrics& metrics)
      : bundle_(bundle), backends_(std::move(backends)), workers_(workers), metrics_(metrics) {}

  Future<v1::SegmentResponse> Segment(Call call, v1::SegmentRequest request) const;
  Future<v1::ClassifyResponse> Classify(Call call, v1::ClassifyRequest request) const;
  v1::GetModelInfoResponse ModelInfo() const;

  // The three above, as endpoints.
  Api api() const;

  // Sends a phantom through every service and every fold. Blocks.
  absl::Status WarmUp() const;

 private:
  // A Classify reply has every field of a Segment reply, so it is the answer to both.
  Future<v1::ClassifyResponse> Answer(Call call, absl::StatusOr<Question> question) const;

  // The stages. Answer keeps their arguments alive.
  Future<internal::v1::Frame> Preprocess(const Call& call, Question& question) const;
  Future<std::vector<v1::Mask>> AskFolds(const Call& call, const Question& question,
                                         const internal::v1::Frame& frame) const;
  Future<internal::v1::MarkResponse> AskFold(const Call& call, int fold,
                                             const internal::v1::Frame& frame) const;
  Future<internal::v1::Outline> Vote(const Call& call, const Question& question,
                                     const internal::v1::Frame& frame,
                                     std::vector<v1::Mask> masks) const;
  Future<internal::v1::Outline> Measure(const Call& call, const v1::Mask& mask,
                                        const internal::v1::Frame& frame) const;

  const Bundle& bundle_;
  Backends backends_;
  WorkerPool& workers_;
  Metrics& metrics_;
};

}  // namespace sonofold
