#include "tools/support/client.h"

#include "common/client/remote_api.h"

namespace sonofold {
namespace {

// So that a server that has stopped answering cannot hang a command.
Call NewCall() { return {.deadline = absl::Now() + absl::Minutes(2)}; }

}  // namespace

void ClientOptions::AddFlags(CommandLine& command) {
  command.Setting("--server", &server, "HOST:PORT of a gateway; without it, all runs right here");
  security.AddFlags(command);
  engine.AddFlags(command);
  process.AddFlags(command);
  process.AddCalibrationFlag(command);
}

absl::StatusOr<Client> Client::Open(const ClientOptions& options, Transport transport) {
  Client client;
  std::string address = options.server;
  if (!address.empty() && !options.process.calibration.empty()) {
    return Invalid("a server uses its own calibration; give --calibration to it instead");
  }
  if (address.empty()) {
    ASSIGN_OR_RETURN(client.embedded_,
                     EmbeddedServer::Load({.process = options.process}, options.engine));
    if (transport == Transport::kLoopbackGrpc) {
      ASSIGN_OR_RETURN(address, client.embedded_->Listen());
    }
  }
  ASSIGN_OR_RETURN(client.api_, address.empty()
                                    ? client.embedded_->api()
                                    : ConnectApi(address, client.embedded_ ? ClientSecurity()
                                                                           : options.security));
  ASSIGN_OR_RETURN(client.model_, About("cannot reach " + address,
                                        client.api_.get_model_info(NewCall(), {}).Wait()));
  return client;
}

absl::StatusOr<v1::SegmentResponse> Client::Send(v1::SegmentRequest request) const {
  return api_.segment(NewCall(), std::move(request)).Wait();
}

absl::StatusOr<v1::ClassifyResponse> Client::Send(v1::ClassifyRequest request) const {
  return api_.classify(NewCall(), std::move(request)).Wait();
}

}  // namespace sonofold
