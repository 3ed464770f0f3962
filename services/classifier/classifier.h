#pragma once

#include <memory>
#include <mutex>

#include "absl/status/statusor.h"
#include "common/bundle/bundle.h"
#include "common/lesion/inference.h"
#include "sonofold/internal/v1/internal.pb.h"

namespace sonofold {

// The bundle's point network, and its malignancy networks with their calibration. Thread-safe.
class Classifier {
 public:
  static absl::StatusOr<std::unique_ptr<Classifier>> Load(const Bundle& bundle, nn::Engine engine,
                                                          int threads);

  Classifier(const Bundle& bundle, Networks point_network, Networks members)
      : bundle_(bundle), point_network_(std::move(point_network)), members_(std::move(members)) {}

  absl::StatusOr<internal::v1::LookResponse> Look(const internal::v1::LookRequest& request) const;

  absl::StatusOr<internal::v1::ScoreResponse> Score(
      const internal::v1::ScoreRequest& request) const;

  // Gradients need LibTorch, which the first call loads.
  absl::StatusOr<internal::v1::ExplainResponse> Explain(
      const internal::v1::ExplainRequest& request) const;

  absl::StatusOr<internal::v1::EvolveResponse> Evolve(
      const internal::v1::EvolveRequest& request) const;

  absl::Status WarmUp() const;

 private:
  int crop_bytes() const { return bundle_.crop_style().bytes(); }

  const Bundle& bundle_;
  Networks point_network_;
  Networks members_;
  mutable std::once_flag reference_once_;
  mutable absl::StatusOr<Networks> reference_;  // The members again, on LibTorch.
};

}  // namespace sonofold
