// Endpoints that go over gRPC.

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/serving/call.h"
#include "common/serving/clock.h"
#include "common/serving/metrics.h"
#include "common/serving/security.h"
#include "google/protobuf/message.h"

namespace grpc {
class Channel;
class ClientContext;
class Status;
}  // namespace grpc

namespace sonofold {

absl::Status FromGrpc(const grpc::Status& status);

struct RemoteOptions {
  ClientSecurity security;
  // For a service behind the gateway: slow calls to it are hedged, and counted with retries.
  Metrics* metrics = nullptr;
  std::string service;
  Clock* clock = &Clock::Real();
};

// A service on the network. A call that fails for the replica's sake is tried on another, on three
// at most. A hedge is the same for a call that takes several times longer than usual, and the first
// answer wins. Thread-safe, and cheap to copy.
class Remote {
 public:
  // `targets` are as common/serving/dns.h says, and not empty.
  static absl::StatusOr<Remote> Open(const std::vector<std::string>& targets,
                                     RemoteOptions options = {});
  explicit Remote(std::shared_ptr<grpc::Channel> only);

  // Of its replicas, as last looked up.
  int size() const;

  // Passes on the call's ids, deadline and cancellation. `response` must live until `done`.
  void Send(const std::string& method, const Call& call, const google::protobuf::Message& request,
            google::protobuf::Message& response,
            std::move_only_function<void(absl::Status)> done) const;

  // For calls that Send cannot make: fills in `context`, but for cancellation, and picks a channel.
  absl::StatusOr<std::shared_ptr<grpc::Channel>> Prepare(const Call& call,
                                                         grpc::ClientContext& context) const;

 private:
  struct Shared;
  class Exchange;

  explicit Remote(std::shared_ptr<Shared> shared) : shared_(std::move(shared)) {}

  std::shared_ptr<Shared> shared_;
};

// "/package.Service/Method" for the one method that takes `request`.
std::string MethodPath(const google::protobuf::Descriptor& request);

// Points `endpoint` at the method that takes its kind of request.
template <typename Request, typename Response>
void Connect(Endpoint<Request, Response>& endpoint, const Remote& remote) {
  endpoint = [remote, method = MethodPath(*Request::descriptor())](const Call& call,
                                                                   const Request& request) {
    const Promise<Response> promise;
    const auto response = std::make_shared<Response>();
    remote.Send(method, call, request, *response, [promise, response](const absl::Status& status) {
      status.ok() ? promise.Set(std::move(*response)) : promise.Set(status);
    });
    return promise.future();
  };
}

}  // namespace sonofold
