#pragma once

#include <memory>
#include <mutex>

#include "absl/status/statusor.h"
#include "common/bundle/bundle.h"
#include "common/lesion/inference/finish.h"
#include "sonofold/internal/v1/internal.pb.h"

namespace sonofold {

// The bundle's point network and malignancy networks. Thread-safe.
class Classifier {
 public:
  static absl::StatusOr<std::unique_ptr<Classifier>> Load(const Bundle& bundle, nn::Engine engine,
                                                          ForEach for_each);

  Classifier(const Bundle& bundle, Networks point_network, Networks members, ForEach for_each)
      : bundle_(bundle),
        point_network_(std::move(point_network)),
        members_(std::move(members)),
        for_each_(std::move(for_each)) {}

  absl::StatusOr<internal::v1::FinishResponse> Finish(
      const internal::v1::FinishRequest& request) const;

  absl::Status WarmUp() const;

 private:
  absl::StatusOr<internal::v1::FinishedImage> FinishOne(
      const internal::v1::UnfinishedImage& request) const;

  const Bundle& bundle_;
  const Networks point_network_;
  const Networks members_;
  const ForEach for_each_;
  // The members again, with gradients, which the first call for saliency loads.
  mutable std::once_flag differentiable_once_;
  mutable absl::StatusOr<Networks> differentiable_;
};

}  // namespace sonofold
