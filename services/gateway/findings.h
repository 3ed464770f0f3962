// The gateway's own share of the work: saying what the lesions and their scores mean.

#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/bundle/bundle.h"
#include "common/lesion/messages/messages.h"
#include "services/gateway/request.h"
#include "sonofold/internal/v1/internal.pb.h"

namespace sonofold {

// Why the request cannot be answered on this image at all. Empty if it can.
std::string WhyNotAnalysable(const AnalysisRequest& asked,
                             const internal::v1::PreprocessResponse& image);

// Sets the verdicts from the scores, and from those the reply's outcome and reason.
void Conclude(const AnalysisRequest& asked, const std::string& out_of_scope,
              v1::ClassifyResponse& reply);

// Without what only Classify gives.
v1::SegmentResponse AsSegmentResponse(v1::ClassifyResponse answer);

// From two concluded replies.
v1::JointVerdict JudgeBothViews(const v1::ClassifyResponse& first,
                                const v1::ClassifyResponse& second);

}  // namespace sonofold
