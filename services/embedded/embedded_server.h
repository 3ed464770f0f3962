#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "common/client/api.h"
#include "common/nn/engines.h"
#include "common/serving/server_options.h"
#include "services/gateway/shadow.h"
#include "services/web/archive.h"

namespace sonofold {

// All five services in one process: the same code as in a cluster, joined by direct calls.
class EmbeddedServer {
 public:
  static absl::StatusOr<std::unique_ptr<EmbeddedServer>> Load(const ServerOptions& options,
                                                              const nn::EngineOptions& engine,
                                                              ShadowOptions shadow = {});
  virtual ~EmbeddedServer() = default;

  // Direct calls, which need no listening. They must end before the server does.
  virtual Api api() const = 0;

  // Listens for as long as the server exists, and returns the address.
  virtual absl::StatusOr<std::string> Listen() = 0;

  // Listens and warms up, then returns when it has drained after SIGTERM.
  virtual absl::Status Serve(const web::Archive& archive) = 0;
};

}  // namespace sonofold
