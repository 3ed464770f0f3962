#pragma once

#include "common/serving/stream.h"
#include "services/gateway/services.h"

namespace sonofold {

// Analyses several files at once as they arrive, and keeps only their records. After the last it
// writes a reply for each study.
Future<bool> AnalyzeExam(const Services& services, Call call,
                         Stream<v1::AnalyzeExamRequest, v1::AnalyzeExamResponse> stream);

}  // namespace sonofold
