#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "common/bundle/bundle.h"
#include "common/serving/metrics.h"
#include "sonofold/internal/v1/internal.pb.h"

namespace sonofold {

// One of the bundle's U-nets. Thread-safe.
class Fold {
 public:
  static absl::StatusOr<std::unique_ptr<Fold>> Load(const Bundle& bundle, int index,
                                                    nn::Engine engine, Metrics& metrics);

  Fold(const Bundle& bundle, int index, std::unique_ptr<nn::Network> network, Metrics& metrics)
      : bundle_(bundle), index_(index), network_(std::move(network)), metrics_(metrics) {}

  absl::StatusOr<internal::v1::MarkResponse> Mark(const internal::v1::MarkRequest& request) const;

  absl::Status WarmUp() const;

 private:
  const Bundle& bundle_;
  int index_;
  std::unique_ptr<nn::Network> network_;
  Metrics& metrics_;
};

}  // namespace sonofold
