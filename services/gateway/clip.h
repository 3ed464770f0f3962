#pragma once

#include "common/serving/stream.h"
#include "services/gateway/analysis.h"

namespace sonofold {

// Answers each frame as it is done, and then the whole clip.
Future<bool> AnalyzeClip(const Services& services, Call call,
                         Stream<v1::AnalyzeClipRequest, v1::AnalyzeClipResponse> stream);

}  // namespace sonofold
