// Sonofold's own reports, as they come back from a PACS.

#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "common/dicom/header.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold::exam {

// Nothing unless it is a Structured Report or a PDF of Sonofold's.
absl::StatusOr<std::optional<v1::EarlierReport>> ReadEarlierReport(const dicom::Header& object);

// Keeps the whole of a reading in a private attribute, for ReadEarlierReport.
void StoreReading(const v1::Reading& reading, DcmDataset& report);

}  // namespace sonofold::exam
