#pragma once

#include "absl/status/statusor.h"
#include "common/bundle/bundle.h"
#include "sonofold/internal/v1/internal.pb.h"

namespace sonofold {

// Holds the vote, and measures its mask or any other into lesions. Thread-safe.
class Aggregator {
 public:
  explicit Aggregator(const Bundle& bundle) : bundle_(bundle) {}

  absl::StatusOr<internal::v1::VoteResponse> Vote(const internal::v1::VoteRequest& request) const;

  absl::StatusOr<internal::v1::MeasureResponse> Measure(
      const internal::v1::MeasureRequest& request) const;

  absl::Status WarmUp() const;

 private:
  const Bundle& bundle_;
};

}  // namespace sonofold
