#pragma once

#include <string>

#include "absl/synchronization/mutex.h"
#include "grpc/health/v1/health.grpc.pb.h"

namespace sonofold {

// The standard health service. gRPC's own starts out SERVING, before a server can say otherwise,
// and cannot be found by reflection. Thread-safe.
class HealthService final : public grpc::health::v1::Health::Service {
 public:
  // Answers for `service`, a full name, and for "", the whole server.
  explicit HealthService(std::string service) : service_(std::move(service)) {}

  void SetServing();
  // For good. Watchers are told, and their calls end.
  void SetDraining();

  grpc::Status Check(grpc::ServerContext* context,
                     const grpc::health::v1::HealthCheckRequest* request,
                     grpc::health::v1::HealthCheckResponse* response) override;
  grpc::Status Watch(grpc::ServerContext* context,
                     const grpc::health::v1::HealthCheckRequest* request,
                     grpc::ServerWriter<grpc::health::v1::HealthCheckResponse>* writer) override;

 private:
  enum class Phase : uint8_t { kWarmingUp, kServing, kDraining };

  // The phase, as soon as it is not `known`, or after `patience`.
  Phase AwaitChange(Phase known, absl::Duration patience);
  grpc::health::v1::HealthCheckResponse Report(const std::string& service, Phase phase) const;

  const std::string service_;
  absl::Mutex mutex_;
  Phase phase_ ABSL_GUARDED_BY(mutex_) = Phase::kWarmingUp;
};

}  // namespace sonofold
