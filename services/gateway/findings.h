// The gateway's own share of the work: cutting lesions out, and saying what their scores mean.

#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/bundle/bundle.h"
#include "common/lesion/overlay.h"
#include "services/gateway/question.h"
#include "sonofold/internal/v1/internal.pb.h"

namespace sonofold {

// Marks the lesions that cannot be judged as not assessed, and returns a crop of each of the rest.
absl::StatusOr<internal::v1::ScoreRequest> CropLesions(const internal::v1::Frame& frame,
                                                       const Bundle& bundle, Lesions& lesions);

// Gives the lesions that were cropped their scores and verdicts.
absl::Status ApplyScores(const internal::v1::ScoreResponse& scores, double threshold,
                         Lesions& lesions);

// Sets the reply's outcome and reason from its lesions.
void Conclude(const Question& question, const internal::v1::Frame& frame,
              v1::ClassifyResponse& reply);

absl::StatusOr<std::string> OverlayPng(const internal::v1::Frame& frame,
                                       const v1::ClassifyResponse& reply);

}  // namespace sonofold
