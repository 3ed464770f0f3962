#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "common/base/parallel.h"
#include "common/bundle/bundle.h"
#include "common/serving/metrics.h"
#include "sonofold/internal/v1/internal.pb.h"

namespace sonofold {

// One of the bundle's U-nets. Thread-safe.
class Fold {
 public:
  static absl::StatusOr<std::unique_ptr<Fold>> Load(const Bundle& bundle, int index,
                                                    nn::Engine engine, Metrics& metrics,
                                                    ForEach for_each);

  Fold(const Bundle& bundle, int index, std::unique_ptr<nn::Network> network, Metrics& metrics,
       ForEach for_each)
      : bundle_(bundle),
        index_(index),
        network_(std::move(network)),
        metrics_(metrics),
        for_each_(std::move(for_each)) {}

  absl::StatusOr<internal::v1::MarkResponse> Mark(const internal::v1::MarkRequest& request) const;

  absl::Status WarmUp() const;

 private:
  const Bundle& bundle_;
  const int index_;
  const std::unique_ptr<nn::Network> network_;
  Metrics& metrics_;
  const ForEach for_each_;
};

}  // namespace sonofold
