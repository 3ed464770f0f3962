#pragma once

#include "absl/status/statusor.h"
#include "common/base/parallel.h"
#include "sonofold/internal/v1/internal.pb.h"

namespace sonofold {

// The request's reply, with the overlay, the scan and the DICOM objects that it asks for.
absl::StatusOr<v1::ClassifyResponse> WithExtras(const internal::v1::DrawRequest& request,
                                                const ForEach& for_each);

}  // namespace sonofold
