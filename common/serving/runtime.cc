#include "common/serving/runtime.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "absl/log/log.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/imaging/limits.h"
#include "common/serving/health.h"
#include "common/serving/log.h"
#include "common/serving/monitor.h"
#include "common/serving/replica_set.h"
#include "common/serving/stop_signal.h"

namespace sonofold {
namespace {

constexpr int kMaxStreamsPerConnection = 256;
constexpr int kMaxHealthAndReflectionThreads = 64;
constexpr int kMaxInternalBytes = 768 << 20;
constexpr int kLookaheadBytes = 1 << 20;
constexpr int kMinPingMilliseconds = 5000;
// A certificate is checked only when its holder connects. Calls in progress outlast this.
constexpr int kMaxTlsConnectionMilliseconds = 10 * 60 * 1000;

std::string_view Metadata(const grpc::CallbackServerContext& context, const char* key) {
  const auto found = context.client_metadata().find(key);
  if (found == context.client_metadata().end()) return "";
  return {found->second.data(), found->second.size()};
}

// Whom the caller's verified certificate names, if it showed one.
std::optional<std::string> CertifiedName(const grpc::CallbackServerContext& context) {
  const std::shared_ptr<const grpc::AuthContext> peer = context.auth_context();
  if (peer == nullptr) return std::nullopt;
  for (const char* property :
       {GRPC_X509_CN_PROPERTY_NAME, GRPC_X509_SAN_PROPERTY_NAME, GRPC_X509_SUBJECT_PROPERTY_NAME}) {
    const std::vector<grpc::string_ref> names = peer->FindPropertyValues(property);
    if (!names.empty()) return std::string(names[0].data(), names[0].size());
  }
  return std::nullopt;
}

}  // namespace

Runtime::Runtime(ServerOptions options, const std::string& service_name)
    : options_(std::move(options)),
      is_public_(!service_name.starts_with("sonofold.internal.")),
      admission_(options_.max_calls, size_t{1} * options_.max_megabytes << 20),
      tokens_(options_.security.tokens),
      tracer_(program_invocation_short_name, options_.otlp_endpoint, options_.trace_percent),
      workers_(options_.process.threads, metrics_),
      health_(std::make_unique<HealthService>(service_name)) {}

Runtime::~Runtime() = default;

absl::Status Runtime::Serve(grpc::Service& service, const std::string& bundle_digest,
                            const std::function<absl::Status()>& warm_up, const PageMaker& page) {
  StartLog(program_invocation_short_name);
  [[maybe_unused]] const StopSignal handlers;
  metrics_.SetBundle(bundle_digest);
  if (is_public_) metrics_.AddPart("gateway");
  ASSIGN_OR_RETURN(const std::string address, Listen(service));
  HttpHandler rest;
  if (page && ParseAddress(options_.http)->IsLoopback()) {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(kMaxReplyBytes);
    rest = page(server_->InProcessChannel(arguments));
  }
  const absl::StatusOr<std::unique_ptr<HttpServer>> http =
      HttpServer::Start(options_.http, Monitor(metrics_, ready_, rest));
  if (!http.ok()) {
    server_.reset();
    return http.status();
  }
  LOG(INFO) << "listening on " << address << ", metrics at http://" << (*http)->address()
            << "/metrics";
  LOG_IF(INFO, rest != nullptr) << "the review page is at http://" << (*http)->address() << "/";

  do {
    if (ready_) continue;
    const absl::Status warm = CatchExceptions(warm_up);
    metrics_.SetReady(warm.ok());
    ready_ = warm.ok();
    if (ready_) {
      health_->SetServing();
      LOG(INFO) << "ready on " << address;
    } else {
      LOG_EVERY_N_SEC(WARNING, 10) << "not ready yet: " << warm.message();
    }
  } while (!StopSignal::Wait(ready_ ? absl::Hours(1) : absl::Milliseconds(200)));

  Drain();
  return absl::OkStatus();
}

absl::StatusOr<std::string> Runtime::Listen(grpc::Service& service) {
  RETURN_IF_ERROR(options_.Check());
  if (!options_.security.tokens.empty()) RETURN_IF_ERROR(tokens_.Check());
  if (!options_.security.oidc.issuer.empty()) provider_.emplace(options_.security.oidc);
  ASSIGN_OR_RETURN(const auto credentials, options_.security.Credentials());
  ASSIGN_OR_RETURN(Address address, ParseAddress(options_.listen));

  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  builder.AddListeningPort(options_.listen, credentials, &address.port);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);  // Or two servers would share unawares.
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxStreamsPerConnection);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kMinPingMilliseconds);
  if (is_public_ && options_.drain_delay_seconds > 0) {
    // Shutdown cancels a call that is still on the wire. The gateway sends its own again, but other
    // callers may not, so they must have moved to another replica before the delay is over.
    const int64_t half_the_delay = int64_t{500} * options_.drain_delay_seconds;
    builder.AddChannelArgument(
        GRPC_ARG_MAX_CONNECTION_AGE_MS,
        static_cast<int>(std::min<int64_t>(half_the_delay, kMaxTlsConnectionMilliseconds)));
  } else if (!options_.security.certificate.empty()) {
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS, kMaxTlsConnectionMilliseconds);
  }
  // The gateway applies the limit exactly, and passes decoded images on.
  builder.SetMaxReceiveMessageSize(is_public_ ? kMaxMessageBytes + 1024 : kMaxInternalBytes);
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxHealthAndReflectionThreads));
  if (is_public_) {
    // Or gRPC would take in as much of each clip as the link can carry, before we ask for it.
    builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, kLookaheadBytes);
  }
  builder.RegisterService(health_.get());
  builder.RegisterService(&service);
  server_ = builder.BuildAndStart();
  if (server_ == nullptr) {
    return absl::UnavailableError("cannot listen on " + options_.listen + "; is it in use?");
  }
  return address.Text();
}

void Runtime::Drain() {
  if (server_ == nullptr) return;
  ready_ = false;
  metrics_.SetReady(false);
  health_->SetDraining();
  LOG(INFO) << "draining";
  absl::SleepFor(absl::Seconds(options_.drain_delay_seconds));
  server_->Shutdown(absl::ToChronoTime(absl::Now() + absl::Seconds(options_.drain_seconds)));
  server_.reset();
}

absl::StatusOr<std::string> Runtime::Identify(const grpc::CallbackServerContext& context) {
  if (!options_.security.authenticates()) return "";
  if (std::optional<std::string> name = CertifiedName(context)) return *std::move(name);
  if (!options_.security.takes_tokens()) {
    return absl::UnauthenticatedError("show a client certificate");
  }
  const std::string authorization(Metadata(context, kAuthorizationKey));
  ASSIGN_OR_RETURN(const std::string token, BearerIn(authorization));
  if (provider_ && (options_.security.tokens.empty() || OidcVerifier::IsJwt(token))) {
    return provider_->Identify(token);
  }
  return tokens_.Identify(authorization, absl::Now());
}

std::shared_ptr<Runtime::ActiveCall> Runtime::Begin(grpc::CallbackServerContext& context,
                                                    std::string_view request_name,
                                                    std::stop_token cancellation,
                                                    std::optional<size_t> request_bytes) {
  auto active = std::make_shared<ActiveCall>();
  Call& call = active->call;
  CallRecord& record = active->record;
  record = {.method = std::string(absl::StripSuffix(request_name, "Request")),
            .request_id = RequestId(Metadata(context, kRequestIdKey)),
            .peer = context.peer(),
            .span = tracer_.Start(Metadata(context, kTraceKey)),
            .start = call.arrival};
  call = {.request_id = record.request_id,
          .deadline = absl::FromChrono(context.deadline()),
          .cancellation = std::move(cancellation),
          .traceparent = record.span.Traceparent(),
          .admission = &admission_};
  if (request_bytes)
    call.deadline =
        std::min(call.deadline, call.arrival + absl::Seconds(options_.max_call_seconds));
  if (!is_public_) active->companions = Metadata(context, kCompanionsKey);
  context.AddTrailingMetadata(kRequestIdKey, call.request_id);
  record.status = [&] {
    ASSIGN_OR_RETURN(record.caller, Identify(context));
    call.caller = record.caller;
    ASSIGN_OR_RETURN(active->memory, admission_.Reserve(request_bytes.value_or(0)));
    const std::string host = record.peer.substr(0, record.peer.rfind(':'));
    ASSIGN_OR_RETURN(
        active->place,
        request_bytes
            ? admission_.AdmitSingle(call.arrival)
            : admission_.AdmitStream(record.caller.empty() ? host : record.caller, record.peer));
    return absl::OkStatus();
  }();
  return active;
}

grpc::Status Runtime::End(ActiveCall& active, const absl::Status& status) {
  active.place.reset();
  active.memory.reset();
  CallRecord& record = active.record;
  record.status = status;
  record.time = absl::Now() - record.start;
  if (status.ok()) admission_.CountAnswer(record.start + record.time);
  metrics_.RecordCall(record.method, status.code(), record.time);
  LogCall(record);
  tracer_.End(record);
  for (const std::string_view one : absl::StrSplit(active.companions, ',', absl::SkipEmpty())) {
    const std::pair<std::string_view, std::string_view> ids = absl::StrSplit(one, ' ');
    record.request_id = RequestId(ids.first);
    record.span = tracer_.Start(ids.second);
    LogCall(record);
    tracer_.End(record);
  }
  // The two libraries number their codes alike.
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

}  // namespace sonofold
