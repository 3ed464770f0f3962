#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "common/bundle/bundle.h"
#include "sonofold/internal/v1/internal.pb.h"

namespace sonofold {

// The bundle's malignancy networks and their calibration. Thread-safe.
class Classifier {
 public:
  static absl::StatusOr<std::unique_ptr<Classifier>> Load(const Bundle& bundle, nn::Engine engine,
                                                          int threads);

  Classifier(const Bundle& bundle, std::vector<std::unique_ptr<nn::Network>> members)
      : bundle_(bundle), members_(std::move(members)) {}

  absl::StatusOr<internal::v1::ScoreResponse> Score(
      const internal::v1::ScoreRequest& request) const;

  absl::Status WarmUp() const;

 private:
  int crop_bytes() const { return 2 * bundle_.crop_side() * bundle_.crop_side(); }

  const Bundle& bundle_;
  std::vector<std::unique_ptr<nn::Network>> members_;
};

}  // namespace sonofold
