#include "common/serving/remote.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub_callback.h>
#include <grpcpp/impl/proto_utils.h>
#include <grpcpp/security/credentials.h>

#include <optional>

#include "absl/log/log.h"
#include "common/imaging/limits.h"

namespace sonofold {
namespace {

using google::protobuf::Message;

// The largest reply is a Frame with the largest image's pixels.
constexpr int kMaxReplyBytes = kMaxImageSide * kMaxImageSide + kMaxMessageBytes;

std::shared_ptr<grpc::Channel> OpenChannel(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxReplyBytes);
  arguments.SetLoadBalancingPolicyName("round_robin");
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);  // Images go where they were sent, only.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

// A call in flight.
struct Flight {
  grpc::ClientContext context;
  absl::AnyInvocable<void(absl::Status)> done;
  std::optional<std::stop_callback<std::function<void()>>> on_cancel;
};

}  // namespace

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

struct Replicas::Pool {
  std::vector<std::shared_ptr<grpc::Channel>> channels;
  std::atomic<size_t> turn = 0;

  const std::shared_ptr<grpc::Channel>& Next() {
    for (size_t tried = 1;; ++tried) {
      const std::shared_ptr<grpc::Channel>& channel = channels[turn++ % channels.size()];
      if (tried == channels.size() || channel->GetState(true) == GRPC_CHANNEL_READY) return channel;
    }
  }
};

Replicas::Replicas(const std::vector<std::string>& addresses) : pool_(std::make_shared<Pool>()) {
  for (const std::string& address : addresses) pool_->channels.push_back(OpenChannel(address));
}

std::shared_ptr<grpc::Channel> Replicas::NextChannel() const { return pool_->Next(); }

void Replicas::Send(const std::string& method, const Call& call, const Message& request,
                    Message& response, absl::AnyInvocable<void(absl::Status)> done) const {
  const auto flight = std::make_shared<Flight>();
  flight->done = std::move(done);
  flight->context.AddMetadata(kRequestIdKey, call.request_id);
  flight->context.set_deadline(absl::ToChronoTime(call.deadline));
  flight->on_cancel.emplace(call.cancellation, [weak = std::weak_ptr(flight)] {
    if (const auto alive = weak.lock()) alive->context.TryCancel();
  });
  grpc::TemplatedGenericStubCallback<Message, Message>(pool_->Next())
      .UnaryCall(&flight->context, method, {}, &request, &response,
                 [flight](const grpc::Status& status) { flight->done(FromGrpc(status)); });
}

std::string MethodPath(const google::protobuf::Descriptor& request) {
  for (int s = 0; s < request.file()->service_count(); ++s) {
    const google::protobuf::ServiceDescriptor& service = *request.file()->service(s);
    for (int m = 0; m < service.method_count(); ++m) {
      if (service.method(m)->input_type() != &request) continue;
      return absl::StrCat("/", service.full_name(), "/", service.method(m)->name());
    }
  }
  LOG(FATAL) << "no method takes " << request.full_name();
}

}  // namespace sonofold
