#pragma once

#include <atomic>

#include "common/serving/http.h"
#include "common/serving/metrics.h"

namespace sonofold {

// Answers /metrics, /healthz and /readyz, and leaves other paths to `rest`, if there is one.
// `metrics` and `ready` must outlive it.
inline HttpHandler Monitor(const Metrics& metrics, const std::atomic<bool>& ready,
                           HttpHandler rest = nullptr) {
  return [&metrics, &ready, rest = std::move(rest)](const HttpRequest& request) -> HttpResponse {
    if (request.path == "/metrics") {
      return {200, metrics.Text(), "text/plain; version=0.0.4; charset=utf-8"};
    }
    if (request.path == "/healthz") return {200, "alive\n"};
    if (request.path == "/readyz") {
      return ready ? HttpResponse{200, "ready\n"} : HttpResponse{503, "not ready\n"};
    }
    return rest ? rest(request)
                : HttpResponse{404, "there are only /metrics, /healthz and /readyz\n"};
  };
}

}  // namespace sonofold
