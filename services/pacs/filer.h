#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/client/api.h"
#include "common/client/dicom_kinds.h"
#include "services/pacs/bridge_metrics.h"
#include "services/pacs/sender.h"
#include "services/pacs/spool.h"

namespace sonofold::pacs {

struct FilingOptions {
  bool per_image = false;
  int quiet_seconds = 120;
  int keep_days = 30;
  v1::OperatingPoint operating_point = v1::OPERATING_POINT_HIGH_SENSITIVITY;
  DicomKinds kinds;
};

// One attempt to take something from the spool through the gateway to the PACS. A failure is
// UNAVAILABLE, and begins with "cannot reach", just if one of those two is down for all.
class Filer {
 public:
  // Like SendResults.
  using Deliver = std::function<absl::Status(const Results&)>;

  Filer(const Spool& spool, Api gateway, FilingOptions options, Deliver deliver,
        BridgeMetrics& metrics)
      : spool_(spool),
        gateway_(std::move(gateway)),
        options_(options),
        deliver_(std::move(deliver)),
        metrics_(metrics) {}

  // Adds a queued image's record to its study, or files the image by itself.
  absl::Status TakeImage(const std::string& id) const;

  // The open ones that have been quiet for long enough, and have no image in the queue.
  std::vector<std::string> DueStudies() const;
  absl::Status FileStudy(const std::string& key) const;

 private:
  absl::Status FileImage(const std::string& id) const;
  absl::StatusOr<Call> Reach(const std::string& id) const;
  absl::Status Send(const Results& results) const;

  const Spool& spool_;
  Api gateway_;
  FilingOptions options_;
  Deliver deliver_;
  BridgeMetrics& metrics_;
};

// Whether the failure says nothing about the image or the study.
bool MayPass(const absl::Status& status);

}  // namespace sonofold::pacs
