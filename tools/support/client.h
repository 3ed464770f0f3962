// How the commands reach Sonofold: a server, or the services inside this process.

#pragma once

#include <memory>
#include <string>

#include "common/nn/engines.h"
#include "common/serving/server_options.h"
#include "services/embedded/embedded_server.h"

namespace sonofold {

struct ClientOptions {
  std::string server;  // HOST:PORT, or empty to run embedded.
  nn::EngineOptions engine;
  ClientSecurity security;
  ProcessOptions process;

  void AddFlags(CommandLine& command);
};

enum class Transport : uint8_t { kDirect, kLoopbackGrpc };

class Client {
 public:
  // `transport` is how to reach the embedded services, if there is no server.
  static absl::StatusOr<Client> Open(const ClientOptions& options,
                                     Transport transport = Transport::kDirect);

  // These block, and are thread-safe.
  absl::StatusOr<v1::SegmentResponse> Send(v1::SegmentRequest request) const;
  absl::StatusOr<v1::ClassifyResponse> Send(v1::ClassifyRequest request) const;

  const Api& api() const { return api_; }
  const v1::GetModelInfoResponse& model() const { return model_; }

 private:
  std::unique_ptr<EmbeddedServer> embedded_;
  Api api_;
  v1::GetModelInfoResponse model_;
};

}  // namespace sonofold
