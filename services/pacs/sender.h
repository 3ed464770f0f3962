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

using Results = google::protobuf::RepeatedPtrField<v1::DicomObject>;

// Sends them by C-STORE. UNAVAILABLE if the PACS cannot be reached, and ABORTED
// if it may take these objects later. If it will never take one, the others are still sent.
absl::Status SendResults(const Destination& pacs, const Results& results);

}  // namespace sonofold::pacs
