#pragma once

#include "common/serving/stream.h"
#include "services/gateway/analysis.h"

namespace sonofold {

// Analyses a clip's frames as its chunks arrive, and reads on only when it needs more. It holds one
// chunk, one frame, and the frames in which lesions are largest.
Future<bool> AnalyzeClip(const Services& services, Call call,
                         Stream<v1::AnalyzeClipRequest, v1::AnalyzeClipResponse> stream);

}  // namespace sonofold
