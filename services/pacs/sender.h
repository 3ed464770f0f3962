#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "services/pacs/tls.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold::pacs {

struct Destination {
  std::string own_title;
  std::string title;
  std::string host;
  int port = 0;
  TlsFiles tls;
};

// Sends a reply's DICOM objects by C-STORE. UNAVAILABLE if trying again later may help. Else, if
// the PACS will not take an object, it still sends the others.
absl::Status SendResults(const Destination& pacs, const v1::ClassifyResponse& results);

}  // namespace sonofold::pacs
