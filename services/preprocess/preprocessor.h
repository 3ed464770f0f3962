#pragma once

#include <mutex>

#include "absl/status/statusor.h"
#include "common/bundle/bundle.h"
#include "common/serving/call.h"
#include "sonofold/internal/v1/internal.pb.h"

namespace sonofold {

// Decodes a caller's files, finds the scan area, checks its scope and makes the folds' input.
// Thread-safe.
class Preprocessor {
 public:
  explicit Preprocessor(const Bundle& bundle) : bundle_(bundle) {}

  absl::StatusOr<internal::v1::PreprocessResponse> Preprocess(
      const Call& call, const internal::v1::PreprocessRequest& request) const;

  absl::Status WarmUp() const;

 private:
  const Bundle& bundle_;
  mutable std::mutex large_decodes_;
};

}  // namespace sonofold
