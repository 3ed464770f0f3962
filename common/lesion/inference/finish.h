// From an image and its voted regions, a point or a mask, to finished lesions.

#pragma once

#include "absl/status/statusor.h"
#include "common/base/parallel.h"
#include "common/bundle/bundle.h"
#include "common/lesion/inference/inference.h"
#include "sonofold/internal/v1/internal.pb.h"

namespace sonofold {

struct Models {
  const Bundle& bundle;
  const Networks& point_network;
  const Networks& classifiers;
  ForEach for_each = InTurn;
  const Networks* differentiable = nullptr;  // The classifiers again, if saliency is wanted.
};

// Outlines them by the request's method, measures them and, if it asks, describes and scores them.
absl::StatusOr<internal::v1::FinishedImage> FinishLesions(
    const Models& models, const internal::v1::UnfinishedImage& request);

}  // namespace sonofold
