// The gateway's calls over HTTP and JSON, for the page and for systems without gRPC.

#pragma once

#include "common/client/api.h"
#include "services/web/archive.h"

namespace sonofold::web {

// Answers a request for a path under /v1/, with the caller's own credentials. Blocks.
HttpResponse CallGateway(const Api& gateway, const Archive& archive, const HttpRequest& request);

// A failure as {"code", "message"}, under the HTTP status that fits it.
HttpResponse Failure(const absl::Status& status);

inline HttpResponse OrFailure(absl::StatusOr<HttpResponse> answer) {
  return answer.ok() ? *std::move(answer) : Failure(answer.status());
}

}  // namespace sonofold::web
