// The other four services, as the gateway sees them: in this process or across the network.

#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/bundle/bundle.h"
#include "common/serving/call.h"
#include "common/serving/metrics.h"
#include "common/serving/security.h"
#include "sonofold/internal/v1/internal.pb.h"

namespace sonofold {

struct Backends {
  Endpoint<internal::v1::PreprocessRequest, internal::v1::PreprocessResponse> preprocess;
  std::vector<Endpoint<internal::v1::MarkRequest, internal::v1::MarkResponse>> folds;
  Endpoint<internal::v1::VoteRequest, internal::v1::VoteResponse> vote;
  Endpoint<internal::v1::MeasureRequest, internal::v1::MeasureResponse> measure;
  Endpoint<internal::v1::LookRequest, internal::v1::LookResponse> look;
  Endpoint<internal::v1::ScoreRequest, internal::v1::ScoreResponse> score;
  Endpoint<internal::v1::ExplainRequest, internal::v1::ExplainResponse> explain;
  Endpoint<internal::v1::EvolveRequest, internal::v1::EvolveResponse> evolve;

  int quorum = 0;                // So many folds' answers will do. 0 for all.
  absl::Duration fold_patience;  // The least that the rest then get.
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
