#include "services/gateway/fan_out.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_join.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

Future<pb::MarkResponse> AskFold(const Services& services, const Call& call, int fold,
                                 const std::string& input) {
  const absl::Cleanup timer = [&services, fold, start = absl::Now()] {
    services.metrics.RecordFold(fold, absl::Now() - start);
  };
  pb::MarkRequest request;
  request.set_bundle_digest(services.bundle.digest());
  request.set_fold(fold);
  request.set_network_input(input);
  co_return co_await services.backends.folds[fold](call, std::move(request));
}

}  // namespace

Future<pb::Ballots> AskFolds(const Services& services, const Call& call,
                             const std::vector<int>& folds, const std::string& input) {
  std::vector<Future<pb::MarkResponse>> asked;
  asked.reserve(folds.size());
  for (const int fold : folds) asked.push_back(AskFold(services, call, fold, input));
  std::vector<absl::StatusOr<pb::MarkResponse>> answers = co_await All(std::move(asked));
  co_await call.CheckWanted();

  pb::Ballots ballots;
  std::vector<std::string> missing;
  absl::Status first_failure;
  for (size_t i = 0; i < answers.size(); ++i) {
    if (answers[i].ok()) {
      *ballots.add_masks() = std::move(*answers[i]->mutable_mask());
    } else {
      missing.push_back(absl::StrCat("fold ", folds[i]));
      first_failure.Update(answers[i].status());
    }
  }
  if (missing.empty()) co_return ballots;
  const bool our_own_limit =
      absl::IsResourceExhausted(first_failure) || absl::IsDeadlineExceeded(first_failure);
  co_return absl::Status(
      our_own_limit ? first_failure.code() : absl::StatusCode::kUnavailable,
      absl::StrCat("no answer from ", absl::StrJoin(missing, ", "), ": ", first_failure.message()));
}

}  // namespace sonofold
