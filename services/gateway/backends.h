// The other four services, as the gateway sees them: in this process or across the network.

#pragma once

#include <limits>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/bundle/bundle.h"
#include "common/serving/call.h"
#include "common/serving/clock.h"
#include "common/serving/metrics.h"
#include "common/serving/security.h"
#include "services/gateway/shadow.h"
#include "sonofold/internal/v1/internal.pb.h"

namespace sonofold {

struct Backends {
  Endpoint<internal::v1::PreprocessRequest, internal::v1::PreprocessResponse> preprocess;
  std::vector<Endpoint<internal::v1::MarkRequest, internal::v1::MarkResponse>> folds;
  Endpoint<internal::v1::VoteRequest, internal::v1::VoteResponse> vote;
  Endpoint<internal::v1::SteadyRequest, internal::v1::SteadyResponse> steady;
  Endpoint<internal::v1::DrawRequest, internal::v1::DrawResponse> draw;
  Endpoint<internal::v1::ReportRequest, internal::v1::ReportResponse> report;
  Endpoint<internal::v1::FinishRequest, internal::v1::FinishResponse> finish;

  // Within one process a call costs nothing, so none is held back for a batch.
  std::function<int()> fold_replicas = std::numeric_limits<int>::max;  // The most that any has.
  std::function<int()> classifier_replicas = std::numeric_limits<int>::max;
  int quorum = 0;                  // So many folds' answers will do. 0 for all.
  absl::Duration fold_patience;    // The least that the rest then get.
  std::shared_ptr<Shadow> shadow;  // May be null.
  Clock* clock = &Clock::Real();
};

// The HOST:PORT of every replica, and how to call them.
struct BackendOptions {
  std::vector<std::string> preprocess;
  std::vector<std::string> folds;  // N=HOST:PORT, for fold N.
  std::vector<std::string> aggregator;
  std::vector<std::string> classifier;
  ClientSecurity security;
  int quorum = 0;  // 0 for four fifths of the folds.
  int fold_patience_ms = 2000;
};

// Fails unless every service, and every fold of `bundle`, has an address.
absl::StatusOr<Backends> ConnectBackends(const BackendOptions& options, const Bundle& bundle,
                                         Metrics& metrics);

}  // namespace sonofold
