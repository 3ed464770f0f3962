// The page's way to the PACS.

#pragma once

#include "common/client/api.h"
#include "services/web/archive.h"

namespace sonofold::web {

// Answers a request for a path under /v1/pacs/. Only a call with a `caller` reaches the PACS,
// and each that does is audited. Blocks.
absl::StatusOr<HttpResponse> CallPacs(const Api& gateway, const Archive& archive, const Call& call,
                                      const HttpRequest& http);

}  // namespace sonofold::web
