#pragma once

#include "absl/status/statusor.h"
#include "common/base/parallel.h"
#include "common/bundle/bundle.h"
#include "sonofold/internal/v1/internal.pb.h"

namespace sonofold {

// Thread-safe.
class Aggregator {
 public:
  explicit Aggregator(const Bundle& bundle, ForEach for_each = InTurn)
      : bundle_(bundle), for_each_(std::move(for_each)) {}

  absl::StatusOr<internal::v1::VoteResponse> Vote(const internal::v1::VoteRequest& request) const;
  absl::StatusOr<internal::v1::SteadyResponse> Steady(
      const internal::v1::SteadyRequest& request) const;
  absl::StatusOr<internal::v1::DrawResponse> Draw(const internal::v1::DrawRequest& request) const;
  absl::StatusOr<internal::v1::ReportResponse> Report(
      const internal::v1::ReportRequest& request) const;

 private:
  const Bundle& bundle_;
  ForEach for_each_;
};

}  // namespace sonofold
