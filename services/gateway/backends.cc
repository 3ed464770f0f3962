#include "services/gateway/backends.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "common/lesion/geometry/vote.h"
#include "common/serving/remote.h"

namespace sonofold {
namespace {

// Connects `endpoint`. A failure that is not about the request itself comes back as UNAVAILABLE,
// naming the service.
template <typename Request, typename Response>
void ConnectService(Endpoint<Request, Response>& endpoint, const char* service,
                    const Remote& replicas) {
  Connect(endpoint, replicas);
  endpoint = [send = endpoint, service](const Call& call, Request request) {
    const Promise<Response> promise;
    send(call, std::move(request)).Then([promise, service](absl::StatusOr<Response> result) {
      const absl::Status& status = result.status();
      if (absl::IsUnavailable(status) || absl::IsFailedPrecondition(status) ||
          absl::IsUnimplemented(status) || absl::IsUnauthenticated(status)) {
        result = absl::UnavailableError(absl::StrCat(service, ": ", status.message()));
      }
      promise.Set(std::move(result));
    });
    return promise.future();
  };
}

}  // namespace

absl::StatusOr<Backends> ConnectBackends(const BackendOptions& options, const Bundle& bundle,
                                         Metrics& metrics) {
  const auto open = [&](const std::string& service, const std::vector<std::string>& targets) {
    if (targets.empty()) {
      return absl::StatusOr<Remote>(Invalid("no address is given for ", service));
    }
    return About(service, Remote::Open(targets, {options.security, &metrics, service}));
  };
  const int folds = bundle.fold_count();
  Backends backends{.quorum = options.quorum == 0 ? DefaultQuorum(folds) : options.quorum,
                    .fold_patience = absl::Milliseconds(options.fold_patience_ms)};
  if (2 * backends.quorum <= folds || backends.quorum > folds) {
    return Invalid("--quorum must be over half of the ", folds, " folds, and at most all");
  }
  ASSIGN_OR_RETURN(const Remote preprocess, open("preprocess", options.preprocess));
  ConnectService(backends.preprocess, "preprocess", preprocess);
  ASSIGN_OR_RETURN(const Remote aggregator, open("aggregator", options.aggregator));
  ConnectService(backends.vote, "aggregator", aggregator);
  ConnectService(backends.steady, "aggregator", aggregator);
  ConnectService(backends.draw, "aggregator", aggregator);
  ConnectService(backends.report, "aggregator", aggregator);
  ASSIGN_OR_RETURN(const Remote classifier, open("classifier", options.classifier));
  ConnectService(backends.finish, "classifier", classifier);
  backends.classifier_replicas = [classifier] { return classifier.size(); };

  std::vector<std::vector<std::string>> by_fold(bundle.fold_count());
  for (const std::string& entry : options.folds) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(entry, absl::MaxSplits('=', 1));
    int fold = 0;
    if (!absl::SimpleAtoi(parts.first, &fold) || parts.second.empty()) {
      return Invalid("--folds: '", entry, "' is not N=HOST:PORT");
    }
    RETURN_IF_ERROR(About("--folds", bundle.CheckFold(fold)));
    by_fold[fold].push_back(parts.second);
  }
  std::vector<Remote> remotes;
  for (int fold = 0; fold < bundle.fold_count(); ++fold) {
    ASSIGN_OR_RETURN(const Remote replicas, open(absl::StrCat("fold-", fold), by_fold[fold]));
    Connect(backends.folds.emplace_back(), replicas);
    remotes.push_back(replicas);
  }
  backends.fold_replicas = [remotes] {
    return std::ranges::max(remotes | std::views::transform(&Remote::size));
  };
  return backends;
}

}  // namespace sonofold
