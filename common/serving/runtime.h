// What all the servers share: listeners, health, reflection, metrics, workers, admission, logging
// and draining. A service adds only thin handlers:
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

#include "common/serving/call.h"
#include "common/serving/metrics.h"
#include "common/serving/server_options.h"
#include "common/serving/stream_reactor.h"
#include "common/serving/worker_pool.h"

namespace grpc {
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
  absl::Status Serve(grpc::Service& service, const std::function<absl::Status()>& warm_up);

  // Serve's two ends, for those who host a server inside something else. Listen returns the gRPC
  // address. Drain returns when no call is left, and must come before `service` is destroyed.
  absl::StatusOr<std::string> Listen(grpc::Service& service);
  void Drain();

  // Answers one call from `endpoint`, unless too many are in progress.
  template <typename Request, typename Response>
  grpc::ServerUnaryReactor* Answer(grpc::CallbackServerContext* context, const Request& request,
                                   Response* response,
                                   const Endpoint<Request, Response>& endpoint) {
    auto* reactor = new UnaryReactor;
    Call call = NewCall(*context, reactor->cancellation());
    call.deadline =
        std::min(call.deadline, call.arrival + absl::Seconds(options_.max_call_seconds));
    const absl::Status admitted = Admit();
    (admitted.ok() ? endpoint(call, request) : Ready<Response>(admitted))
        .Then([=, this](absl::StatusOr<Response> result) {
          if (result.ok()) *response = std::move(*result);
          reactor->Finish(Release(Request::descriptor()->name(), call, result.status()));
        });
    return reactor;
  }

  // The same for a call of streams, which may last for as long as they keep moving.
  template <typename Request, typename Response>
  grpc::ServerBidiReactor<Request, Response>* Converse(
      grpc::CallbackServerContext* context, const StreamEndpoint<Request, Response>& endpoint) {
    auto* reactor =
        StreamReactor<Request, Response>::Start(context, absl::Seconds(options_.max_call_seconds));
    const Call call = NewCall(*context, reactor->cancellation());
    const absl::Status admitted = Admit();
    (admitted.ok() ? endpoint(call, reactor->stream()) : Ready<bool>(admitted))
        .Then([=, this](const absl::StatusOr<bool>& result) {
          reactor->WhenSent([=, this] {
            reactor->Finish(Release(Request::descriptor()->name(), call, result.status()));
          });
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

  static Call NewCall(grpc::CallbackServerContext& context, std::stop_token cancellation);

  // Every Admit, failed or not, needs a Release, which also logs and times the call.
  absl::Status Admit();
  grpc::Status Release(std::string_view request_name, const Call& call, const absl::Status& status);

  const ServerOptions options_;
  Metrics metrics_;
  WorkerPool workers_;
  std::atomic<int> calls_in_progress_ = 0;
  std::unique_ptr<HealthService> health_;
  std::unique_ptr<grpc::Server> server_;
  std::string metrics_address_;
};

}  // namespace sonofold
