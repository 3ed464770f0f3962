#pragma once

#include "common/serving/stream.h"
#include "services/gateway/analysis.h"

namespace sonofold {

// Outlines a video, one frame at a time. `services` must outlive the future.
Future<bool> SegmentStream(const Services& services, Call call,
                           Stream<v1::SegmentStreamRequest, v1::SegmentStreamResponse> stream);

}  // namespace sonofold
