// What all the servers share: listeners, health, reflection, metrics, workers, authentication,
// admission, logging and draining. A service adds only thin handlers:
//
//   grpc::ServerUnaryReactor* Mark(grpc::CallbackServerContext* context,
//                                  const MarkRequest* request, MarkResponse* response) override {
//     return runtime_.Answer(context, *request, response, mark_);
//   }

#pragma once

#include <grpcpp/support/server_callback.h>

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "common/serving/admission.h"
#include "common/serving/http.h"
#include "common/serving/metrics.h"
#include "common/serving/server_options.h"
#include "common/serving/stream_reactor.h"
#include "common/serving/tokens.h"
#include "common/serving/tracer.h"
#include "common/serving/worker_pool.h"

namespace grpc {
class Channel;
class Server;
class Service;
}  // namespace grpc

namespace sonofold {

class HealthService;

class Runtime {
 public:
  // `service_name` is the gRPC service's full name.
  Runtime(ServerOptions options, const std::string& service_name);
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  Metrics& metrics() { return metrics_; }
  WorkerPool& workers() { return workers_; }

  // A program's whole life: listens, reports SERVING once `warm_up` has succeeded, and drains on
  // SIGTERM or SIGINT. A warm-up that fails is tried again, since what it needs may be starting.
  // A `page` is served beside the metrics if those are on loopback, and gets a channel to the
  // server.
  using PageMaker = std::function<HttpHandler(std::shared_ptr<grpc::Channel>)>;
  absl::Status Serve(grpc::Service& service, const std::string& bundle_digest,
                     const std::function<absl::Status()>& warm_up, const PageMaker& page = nullptr);

  // Serve's two ends, for those who host a server inside something else. Listen returns the gRPC
  // address. Drain returns when no call is left, and must come before `service` is destroyed.
  absl::StatusOr<std::string> Listen(grpc::Service& service);
  void Drain();

  // Answers one call from `endpoint`, unless the caller is unknown or the server is full.
  template <typename Request, typename Response>
  grpc::ServerUnaryReactor* Answer(grpc::CallbackServerContext* context, const Request& request,
                                   Response* response,
                                   const Endpoint<Request, Response>& endpoint) {
    auto* reactor = new UnaryReactor;
    const auto active = Begin(*context, Request::descriptor()->name(), reactor->cancellation(),
                              request.ByteSizeLong());
    const absl::Status& admitted = active->record.status;
    // Moved, so that a file is not held twice. gRPC does not read its request again.
    (admitted.ok() ? endpoint(active->call, std::move(const_cast<Request&>(request)))
                   : Ready<Response>(admitted))
        .Then([=, this](absl::StatusOr<Response> result) {
          if (result.ok()) *response = std::move(*result);
          reactor->Finish(End(*active, result.status()));
        });
    return reactor;
  }

  // The same for a call of streams, which may last for as long as they keep moving.
  template <typename Request, typename Response>
  grpc::ServerBidiReactor<Request, Response>* Converse(
      grpc::CallbackServerContext* context, const StreamEndpoint<Request, Response>& endpoint) {
    auto* reactor =
        StreamReactor<Request, Response>::Start(context, absl::Seconds(options_.max_call_seconds));
    const auto active =
        Begin(*context, Request::descriptor()->name(), reactor->cancellation(), std::nullopt);
    const absl::Status& admitted = active->record.status;
    (admitted.ok() ? endpoint(active->call, reactor->stream()) : Ready<bool>(admitted))
        .Then([=, this](const absl::StatusOr<bool>& result) {
          reactor->WhenSent([=, this] { reactor->Finish(End(*active, result.status())); });
        });
    return reactor;
  }

 private:
  // Owns itself: gRPC says when the call is over.
  class UnaryReactor final : public grpc::ServerUnaryReactor {
   public:
    std::stop_token cancellation() const { return stop_.get_token(); }

   private:
    void OnCancel() override { stop_.request_stop(); }
    void OnDone() override { delete this; }

    std::stop_source stop_;
  };

  // A call in progress.
  struct ActiveCall {
    Call call;
    CallRecord record;  // Until the end, its status says whether the call was let in.
    std::string companions;
    Lease place;
    Lease memory;
  };

  // Every Begin needs an End, which logs and times the call. A stream has no `request_bytes`.
  std::shared_ptr<ActiveCall> Begin(grpc::CallbackServerContext& context,
                                    std::string_view request_name, std::stop_token cancellation,
                                    std::optional<size_t> request_bytes);
  grpc::Status End(ActiveCall& active, const absl::Status& status);
  absl::StatusOr<std::string> Identify(const grpc::CallbackServerContext& context);

  const ServerOptions options_;
  const bool is_public_;
  Metrics metrics_;
  Admission admission_;
  Tokens tokens_;
  std::optional<OidcVerifier> provider_;
  Tracer tracer_;
  WorkerPool workers_;
  std::atomic<bool> ready_ = false;
  std::unique_ptr<HealthService> health_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace sonofold
