// Endpoints that go over gRPC.

#pragma once

#include <string>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "common/serving/call.h"
#include "google/protobuf/message.h"

namespace grpc {
class Channel;
class Status;
}  // namespace grpc

namespace sonofold {

absl::Status FromGrpc(const grpc::Status& status);

// One channel to each replica of a service. Calls take the replicas in turn, passing over those
// known to be down; a DNS name counts for all its addresses. Thread-safe, and cheap to copy.
class Replicas {
 public:
  // `addresses` are HOST:PORT, and not empty.
  explicit Replicas(const std::vector<std::string>& addresses);

  // Passes on the call's id, deadline and cancellation. The messages must live until `done`.
  void Send(const std::string& method, const Call& call, const google::protobuf::Message& request,
            google::protobuf::Message& response, absl::AnyInvocable<void(absl::Status)> done) const;

  // For calls that Send cannot make.
  std::shared_ptr<grpc::Channel> NextChannel() const;

 private:
  struct Pool;
  std::shared_ptr<Pool> pool_;
};

// "/package.Service/Method" for the one method that takes `request`.
std::string MethodPath(const google::protobuf::Descriptor& request);

// Points `endpoint` at the method that takes its kind of request.
template <typename Request, typename Response>
void Connect(Endpoint<Request, Response>& endpoint, const Replicas& replicas) {
  endpoint = [replicas, method = MethodPath(*Request::descriptor())](const Call& call,
                                                                     Request request) {
    const Promise<Response> promise;
    const auto messages = std::make_shared<std::pair<Request, Response>>();
    messages->first = std::move(request);
    replicas.Send(method, call, messages->first, messages->second,
                  [promise, messages](const absl::Status& status) {
                    status.ok() ? promise.Set(std::move(messages->second)) : promise.Set(status);
                  });
    return promise.future();
  };
}

}  // namespace sonofold
