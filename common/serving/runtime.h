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

#include "absl/strings/strip.h"
#include "common/serving/call.h"
#include "common/serving/metrics.h"
#include "common/serving/server_options.h"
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
    const std::string_view method = absl::StripSuffix(Request::descriptor()->name(), "Request");
    return Admit(context, method, [&](const Call& call, Finish finish) {
      endpoint(call, request)
          .Then([response, finish = std::move(finish)](absl::StatusOr<Response> result) {
            if (result.ok()) *response = std::move(*result);
            finish(result.status());
          });
    });
  }

 private:
  using Finish = std::function<void(const absl::Status&)>;

  grpc::ServerUnaryReactor* Admit(grpc::CallbackServerContext* context, std::string_view method,
                                  absl::FunctionRef<void(const Call&, Finish)> start);

  const ServerOptions options_;
  Metrics metrics_;
  WorkerPool workers_;
  std::atomic<int> calls_in_progress_ = 0;
  std::unique_ptr<HealthService> health_;
  std::unique_ptr<grpc::Server> server_;
  std::string metrics_address_;
};

}  // namespace sonofold
