// DICOM associations on one address. DCMTK's own listener can only bind to all of them.

#pragma once

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "services/pacs/tls.h"

struct T_ASC_Association;  // NOLINT(readability-identifier-naming): DCMTK's own name.

namespace sonofold::pacs {

// For each step of a peer: an association's request, a command or a piece of an image.
inline constexpr int kPeerTimeoutSeconds = 60;

// Until the process ends, calls `serve` with each association that is requested at HOST:PORT, on a
// thread of its own, and drops it afterwards. Returns the address with its port.
absl::StatusOr<std::string> ListenForever(const std::string& address, const TlsFiles& tls,
                                          std::function<void(T_ASC_Association&)> serve);

}  // namespace sonofold::pacs
