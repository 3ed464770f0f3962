#include "common/serving/remote.h"

#include <grpcpp/channel.h>
#include <grpcpp/generic/generic_stub_callback.h>
#include <grpcpp/impl/proto_utils.h>

#include <list>
#include <optional>

#include "absl/log/log.h"
#include "absl/strings/str_join.h"
#include "common/serving/replica_set.h"
#include "common/serving/tokens.h"

namespace sonofold {
namespace {

using google::protobuf::Message;
using Wire = grpc::SerializationTraits<Message>;

constexpr size_t kMaxAttempts = 3;  // So an image that kills a replica cannot kill them all.
constexpr absl::Duration kShunTime = absl::Seconds(2);
constexpr absl::Duration kMinHedgeDelay = absl::Milliseconds(50);
constexpr int kHedgeAfterUsualTimes = 4;

// Whether another replica might do better.
bool IsReplicasFault(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsFailedPrecondition(status) ||
         absl::IsUnimplemented(status) || absl::IsResourceExhausted(status) ||
         absl::IsCancelled(status);
}

absl::Status NoAddress() { return absl::UnavailableError("the name has no address"); }

void Describe(const Call& call, grpc::ClientContext& context) {
  context.AddMetadata(kRequestIdKey, call.request_id);
  if (!call.traceparent.empty()) context.AddMetadata(kTraceKey, call.traceparent);
  if (!call.authorization.empty()) context.AddMetadata(kAuthorizationKey, call.authorization);
  if (!call.companions.empty()) {
    context.AddMetadata(
        kCompanionsKey,
        absl::StrJoin(call.companions, ",", [](std::string* text, const Companion& one) {
          absl::StrAppend(text, one.request_id, " ", one.traceparent);
        }));
  }
  context.set_deadline(absl::ToChronoTime(call.deadline));
}

}  // namespace

struct Remote::Shared {
  absl::StatusOr<Call> WithToken(Call call) const {
    if (options.security.token.empty()) return call;
    ASSIGN_OR_RETURN(call.authorization, ReadBearer(options.security.token));
    return call;
  }

  absl::Duration HedgeDelay(const std::string& method) {
    const absl::MutexLock lock(mutex);
    return std::max(kMinHedgeDelay, kHedgeAfterUsualTimes * usual_times[method]);
  }

  void RecordTime(const std::string& method, absl::Duration time) {
    const absl::MutexLock lock(mutex);
    absl::Duration& usual = usual_times[method];
    usual += (time - usual) / 8;
  }

  RemoteOptions options;
  std::unique_ptr<ReplicaSet> replicas;
  absl::Mutex mutex;
  std::map<std::string, absl::Duration> usual_times ABSL_GUARDED_BY(mutex);
};

// One call, over all its attempts. Those that are in flight keep it alive.
class Remote::Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  using Done = std::move_only_function<void(const absl::StatusOr<grpc::ByteBuffer*>&)>;

  Exchange(std::shared_ptr<Shared> shared, std::string method, Call call, Done done)
      : shared_(std::move(shared)),
        method_(std::move(method)),
        call_(std::move(call)),
        done_(std::move(done)) {}

  void Start(const Message& request) {
    bool owned = false;
    (void)Wire::Serialize(request, &request_, &owned);
    on_cancel_.emplace(call_.cancellation, [weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->CancelAll();
    });
    if (!TryAnother()) done_(NoAddress());
  }

 private:
  struct Attempt {
    std::shared_ptr<Replica> replica;
    absl::Time start;
    grpc::ClientContext context;
    grpc::ByteBuffer response;
    Timer hedge;
  };

  Clock& clock() const { return *shared_->options.clock; }

  bool TryAnother() {
    Attempt* attempt = nullptr;
    {
      const absl::MutexLock lock(mutex_);
      std::shared_ptr<Replica> replica =
          over_ || tried_.size() == kMaxAttempts ? nullptr : shared_->replicas->Pick(tried_);
      if (replica == nullptr) return false;
      attempt = &attempts_.emplace_back(tried_.emplace_back(std::move(replica)), clock().Now());
      ++in_flight_;
    }
    ++attempt->replica->calls;
    Describe(call_, attempt->context);
    if (call_.cancellation.stop_requested()) attempt->context.TryCancel();
    if (shared_->options.metrics != nullptr && shared_->replicas->size() > 1) {
      attempt->hedge = clock().After(shared_->HedgeDelay(method_), [weak = weak_from_this()] {
        if (const auto self = weak.lock()) self->Hedge();
      });
    }
    grpc::TemplatedGenericStubCallback<grpc::ByteBuffer, grpc::ByteBuffer>(
        attempt->replica->channel)
        .UnaryCall(&attempt->context, method_, {}, &request_, &attempt->response,
                   [self = shared_from_this(), attempt](const grpc::Status& status) {
                     self->Ended(*attempt, FromGrpc(status));
                   });
    return true;
  }

  void Hedge() {
    const RemoteOptions& options = shared_->options;
    if (call_.CheckWanted().ok() && TryAnother()) options.metrics->CountHedge(options.service);
  }

  void Ended(Attempt& attempt, const absl::Status& status) {
    --attempt.replica->calls;
    absl::Status outcome;
    const bool faulty = IsReplicasFault(status) && call_.CheckWanted().ok();
    if (faulty && TryAnother() && shared_->options.metrics != nullptr) {
      shared_->options.metrics->CountRetry(shared_->options.service, status.code());
      if (absl::IsFailedPrecondition(status)) {
        LOG_EVERY_N_SEC(ERROR, 10) << shared_->options.service << ": " << status.message();
      }
    }
    {
      const absl::MutexLock lock(mutex_);
      --in_flight_;
      if (over_) return;
      const int64_t until = absl::ToUnixMillis(absl::Now() + kShunTime);
      if (faulty) attempt.replica->shunned_until = until;
      // That one replica is down says less than what another answered.
      if (!absl::IsUnavailable(status) || outcome_.ok()) outcome_ = status;
      if (faulty && in_flight_ > 0) return;
      outcome = outcome_;
      over_ = true;
      for (const Attempt& overtaken : attempts_) {
        if (&overtaken == &attempt) break;
        overtaken.replica->shunned_until = until;
      }
    }
    CancelAll();
    if (status.ok()) shared_->RecordTime(method_, clock().Now() - attempt.start);
    status.ok() ? done_(&attempt.response) : done_(outcome);
  }

  // Outside the lock, since gRPC may end a call on the thread that cancels it.
  void CancelAll() {
    std::vector<grpc::ClientContext*> contexts;
    {
      const absl::MutexLock lock(mutex_);
      if (in_flight_ == 0) return;
      for (Attempt& attempt : attempts_) contexts.push_back(&attempt.context);
    }
    for (grpc::ClientContext* context : contexts) context->TryCancel();
  }

  const std::shared_ptr<Shared> shared_;
  const std::string method_;
  const Call call_;
  Done done_;
  grpc::ByteBuffer request_;
  absl::Mutex mutex_;
  std::list<Attempt> attempts_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::shared_ptr<Replica>> tried_ ABSL_GUARDED_BY(mutex_);
  int in_flight_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status outcome_ ABSL_GUARDED_BY(mutex_);
  bool over_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<std::stop_callback<std::function<void()>>> on_cancel_;
};

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

absl::StatusOr<Remote> Remote::Open(const std::vector<std::string>& targets,
                                    RemoteOptions options) {
  std::vector<Target> parsed;
  for (const std::string& text : targets) {
    ASSIGN_OR_RETURN(parsed.emplace_back(), ParseTarget(text));
    if (!options.security.token.empty() && options.security.authority.empty() &&
        !parsed.back().address.IsLoopback()) {
      return Invalid("a token goes beyond loopback only with TLS; give --server-ca");
    }
  }
  ASSIGN_OR_RETURN(auto credentials, options.security.Credentials());
  const auto shared = std::make_shared<Shared>(
      std::move(options), std::make_unique<ReplicaSet>(std::move(parsed), std::move(credentials)));
  RETURN_IF_ERROR(shared->WithToken({}).status());
  if (shared->options.metrics != nullptr) {
    shared->options.metrics->AddService(shared->options.service);
  }
  return Remote(shared);
}

Remote::Remote(std::shared_ptr<grpc::Channel> only)
    : shared_(std::make_shared<Shared>(RemoteOptions(),
                                       std::make_unique<ReplicaSet>(std::move(only)))) {}

int Remote::size() const { return static_cast<int>(shared_->replicas->size()); }

void Remote::Send(const std::string& method, const Call& call, const Message& request,
                  Message& response, std::move_only_function<void(absl::Status)> done) const {
  absl::StatusOr<Call> sent = shared_->WithToken(call);
  if (!sent.ok()) return done(absl::UnauthenticatedError(sent.status().message()));
  auto parse = [&response,
                done = std::move(done)](const absl::StatusOr<grpc::ByteBuffer*>& bytes) mutable {
    done(bytes.ok() ? FromGrpc(Wire::Deserialize(*bytes, &response)) : bytes.status());
  };
  std::make_shared<Exchange>(shared_, method, *std::move(sent), std::move(parse))->Start(request);
}

absl::StatusOr<std::shared_ptr<grpc::Channel>> Remote::Prepare(const Call& call,
                                                               grpc::ClientContext& context) const {
  const absl::StatusOr<Call> sent = shared_->WithToken(call);
  if (!sent.ok()) return absl::UnauthenticatedError(sent.status().message());
  Describe(*sent, context);
  const std::shared_ptr<Replica> replica = shared_->replicas->Pick();
  if (replica == nullptr) return NoAddress();
  return replica->channel;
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
