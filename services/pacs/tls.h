#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

class DcmTransportLayer;

namespace sonofold::pacs {

// PEM files, which are read for each connection. All or none are given.
struct TlsFiles {
  std::filesystem::path certificate;
  std::filesystem::path key;
  std::filesystem::path authority;  // Whom peers' certificates must come from.

  bool given() const { return !certificate.empty() || !key.empty() || !authority.empty(); }
};

// DICOM's BCP 195 RFC 8996 profile, in which both sides show a certificate. Null if no files are
// given. A client gives the `server`'s host, which its certificate must name.
absl::StatusOr<std::shared_ptr<DcmTransportLayer>> LoadTls(const TlsFiles& files,
                                                           const std::string& server = "");

}  // namespace sonofold::pacs
