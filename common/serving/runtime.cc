#include "common/serving/runtime.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <algorithm>

#include "absl/log/globals.h"
#include "absl/log/log.h"
#include "absl/strings/strip.h"
#include "common/base/progress.h"
#include "common/imaging/limits.h"
#include "common/serving/health.h"
#include "common/serving/stop_signal.h"

namespace sonofold {
namespace {

constexpr int kMaxStreamsPerConnection = 256;
constexpr int kMaxHealthAndReflectionThreads = 64;

std::string_view OfferedId(const grpc::CallbackServerContext& context) {
  const auto found = context.client_metadata().find(kRequestIdKey);
  if (found == context.client_metadata().end()) return "";
  return {found->second.data(), found->second.size()};
}

}  // namespace

Runtime::Runtime(ServerOptions options, const std::string& service_name)
    : options_(std::move(options)),
      workers_(options_.process.threads, metrics_),
      health_(std::make_unique<HealthService>(service_name)) {}

Runtime::~Runtime() = default;

absl::Status Runtime::Serve(grpc::Service& service, const std::function<absl::Status()>& warm_up) {
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfo);
  [[maybe_unused]] const StopSignal handlers;
  ASSIGN_OR_RETURN(const std::string address, Listen(service));
  LOG(INFO) << "listening on " << address << ", metrics at http://" << metrics_address_
            << "/metrics";

  bool ready = false;
  do {
    if (ready) continue;
    const absl::Status warm = CatchExceptions(warm_up);
    ready = warm.ok();
    if (ready) {
      health_->SetServing();
      LOG(INFO) << "ready on " << address;
    } else {
      LOG_EVERY_N_SEC(WARNING, 10) << "not ready yet: " << warm.message();
    }
  } while (!StopSignal::Wait(ready ? absl::Hours(1) : absl::Milliseconds(200)));

  LOG(INFO) << "draining";
  Drain();
  return absl::OkStatus();
}

absl::StatusOr<std::string> Runtime::Listen(grpc::Service& service) {
  RETURN_IF_ERROR(options_.Check());
  ASSIGN_OR_RETURN(const int http_port, metrics_.Expose(options_.http));
  metrics_address_ = WithPort(options_.http, http_port);

  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(options_.listen, grpc::InsecureServerCredentials(), &port);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);  // Or two servers would share unawares.
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxStreamsPerConnection);
  // The gateway applies the limit exactly; what it passes on is larger by an envelope.
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes + 1024);
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxHealthAndReflectionThreads));
  builder.RegisterService(health_.get());
  builder.RegisterService(&service);
  server_ = builder.BuildAndStart();
  if (server_ == nullptr) {
    return absl::UnavailableError("cannot listen on " + options_.listen + "; is it in use?");
  }
  return WithPort(options_.listen, port);
}

void Runtime::Drain() {
  if (server_ == nullptr) return;
  health_->SetDraining();
  absl::SleepFor(absl::Seconds(options_.drain_delay_seconds));
  server_->Shutdown(absl::ToChronoTime(absl::Now() + absl::Seconds(options_.drain_seconds)));
  server_.reset();
}

Call Runtime::NewCall(grpc::CallbackServerContext& context, std::stop_token cancellation) {
  Call call{.request_id = RequestId(OfferedId(context)),
            .deadline = absl::FromChrono(context.deadline()),
            .cancellation = std::move(cancellation)};
  context.AddTrailingMetadata(kRequestIdKey, call.request_id);
  return call;
}

absl::Status Runtime::Admit() {
  if (++calls_in_progress_ <= options_.max_calls) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("the server is busy with ", options_.max_calls, " calls; try again"));
}

grpc::Status Runtime::Release(std::string_view request_name, const Call& call,
                              const absl::Status& status) {
  --calls_in_progress_;
  const std::string method(absl::StripSuffix(request_name, "Request"));
  metrics_.RecordCall(method, status.code(), absl::Now() - call.arrival);
  LOG_IF(WARNING, !status.ok()) << method << " " << call.request_id << ": "
                                << Printable(status.ToString());
  // The two libraries number their codes alike.
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

}  // namespace sonofold
