#include "common/serving/health.h"

namespace sonofold {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

void HealthService::SetServing() {
  const absl::MutexLock lock(mutex_);
  phase_ = Phase::kServing;
}

void HealthService::SetDraining() {
  const absl::MutexLock lock(mutex_);
  phase_ = Phase::kDraining;
}

grpc::Status HealthService::Check(grpc::ServerContext* /*context*/,
                                  const HealthCheckRequest* request,
                                  HealthCheckResponse* response) {
  *response = Report(request->service(), AwaitChange(Phase::kWarmingUp, absl::ZeroDuration()));
  if (response->status() != HealthCheckResponse::SERVICE_UNKNOWN) return grpc::Status::OK;
  return {grpc::NOT_FOUND, "this server has only " + service_};
}

grpc::Status HealthService::Watch(grpc::ServerContext* context, const HealthCheckRequest* request,
                                  grpc::ServerWriter<HealthCheckResponse>* writer) {
  Phase told = AwaitChange(Phase::kWarmingUp, absl::ZeroDuration());
  writer->Write(Report(request->service(), told));
  while (told != Phase::kDraining && !context->IsCancelled()) {
    const Phase phase = AwaitChange(told, absl::Seconds(1));
    if (phase != std::exchange(told, phase)) writer->Write(Report(request->service(), phase));
  }
  return grpc::Status::OK;
}

HealthService::Phase HealthService::AwaitChange(Phase known, absl::Duration patience) {
  const auto changed = [&]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return phase_ != known; };
  const absl::MutexLock lock(mutex_);
  mutex_.AwaitWithTimeout(absl::Condition(&changed), patience);
  return phase_;
}

HealthCheckResponse HealthService::Report(const std::string& service, Phase phase) const {
  HealthCheckResponse response;
  if (!service.empty() && service != service_) {
    response.set_status(HealthCheckResponse::SERVICE_UNKNOWN);
  } else {
    response.set_status(phase == Phase::kServing ? HealthCheckResponse::SERVING
                                                 : HealthCheckResponse::NOT_SERVING);
  }
  return response;
}

}  // namespace sonofold
