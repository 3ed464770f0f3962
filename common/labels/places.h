#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "common/scan/scan.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold::labels {

// Where each of those views of the scan was taken: from its DICOM attributes, and else from the
// text on its screen. What is unread or contradictory stays empty.
absl::StatusOr<std::vector<v1::Place>> ReadPlaces(const Scan& scan,
                                                  std::span<const ScanArea> views);

}  // namespace sonofold::labels
