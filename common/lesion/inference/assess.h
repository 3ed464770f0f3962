// The part of FinishLesions that judges what it has outlined.

#pragma once

#include <vector>

#include "common/lesion/geometry/region.h"
#include "common/lesion/inference/finish.h"
#include "common/lesion/messages/messages.h"

namespace sonofold {

struct Outline {
  Region region;
  int view = 0;
};

// The request's pixels as the networks are to see them.
absl::StatusOr<cv::Mat> NetworksGrey(const internal::v1::UnfinishedImage& request);

// Describes and scores the lesion of each outline, or says why it cannot be judged.
absl::Status AssessLesions(const Models& models, const internal::v1::UnfinishedImage& request,
                           const std::vector<Outline>& outlines, Lesions& lesions);

// Of those that have a score.
absl::StatusOr<v1::Pictures> DrawSaliency(const Models& models,
                                          const internal::v1::UnfinishedImage& request,
                                          const std::vector<Outline>& outlines,
                                          const Lesions& lesions);

}  // namespace sonofold
