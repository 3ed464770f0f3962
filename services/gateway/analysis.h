// One image's way through the services.

#pragma once

#include <opencv2/core/mat.hpp>

#include "common/bundle/bundle.h"
#include "common/serving/metrics.h"
#include "common/serving/worker_pool.h"
#include "services/gateway/backends.h"
#include "services/gateway/question.h"

namespace sonofold {

// What the gateway works with.
struct Services {
  const Bundle& bundle;
  Backends backends;
  WorkerPool& workers;
  Metrics& metrics;
};

struct Analysis {
  internal::v1::PreprocessResponse image;
  // Lacks only what AddExtras adds. It has every field of a Segment reply too.
  v1::ClassifyResponse reply;
  google::protobuf::RepeatedPtrField<internal::v1::Ballots> ballots;  // If there was a vote.
  Lease memory;                                                       // For the image's pixels.
};

// Decodes, outlines, measures and, if the question asks, scores. `services` must outlive it.
Future<Analysis> Analyze(const Services& services, Call call, Question question);

}  // namespace sonofold
