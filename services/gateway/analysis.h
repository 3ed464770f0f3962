// One image's way through the services.

#pragma once

#include "services/gateway/request.h"
#include "services/gateway/services.h"

namespace sonofold {

struct Analysis {
  internal::v1::PreprocessResponse image;  // It keeps its pixels only if the extras need them.
  internal::v1::VoteResponse vote;         // Empty if there was none.
  // Lacks only what AddExtras adds. It has every field of a Segment reply too.
  v1::ClassifyResponse reply;
  Lease memory;  // For the image's pixels.
};

// What every answer to that call says of itself.
v1::Provenance ProvenanceOf(const Bundle& bundle, const Call& call);

// Decodes, outlines, measures and, if it is asked to, scores. `services` must outlive it.
Future<Analysis> Analyze(const Services& services, Call call, AnalysisRequest asked);

// Makes those the reply's lesions.
void TakeLesions(internal::v1::FinishedImage finished, v1::ClassifyResponse& reply);

}  // namespace sonofold
