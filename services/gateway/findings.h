// The gateway's own share of the work: cutting lesions out, and saying what their scores mean.

#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/bundle/bundle.h"
#include "common/lesion/messages.h"
#include "services/gateway/question.h"
#include "sonofold/internal/v1/internal.pb.h"

namespace sonofold {

// Why the question cannot be answered on this image at all. Empty if it can.
std::string WhyNotAnalysable(const Question& question,
                             const internal::v1::PreprocessResponse& image);

// Makes those the reply's lesions.
void TakeOutline(internal::v1::Outline outline, v1::ClassifyResponse& reply);

// Marks the lesions that cannot be judged as not assessed. It describes the rest, and returns a
// crop of each.
absl::StatusOr<internal::v1::ScoreRequest> CropLesions(
    const internal::v1::PreprocessResponse& image, const Bundle& bundle, Lesions& lesions);

// Gives the lesions that were cropped their scores.
absl::Status ApplyScores(const internal::v1::ScoreResponse& scores, Lesions& lesions);

std::string WhyDegraded(const v1::ClassifyResponse& reply);

// Sets the verdicts from the scores, and from those the reply's outcome and reason.
void Conclude(const Question& question, const std::string& out_of_scope,
              v1::ClassifyResponse& reply);

// Without what only Classify gives.
v1::SegmentResponse AsSegmentResponse(v1::ClassifyResponse answer);

// From two concluded replies.
v1::JointVerdict JudgeBothViews(const v1::ClassifyResponse& first,
                                const v1::ClassifyResponse& second);

}  // namespace sonofold
