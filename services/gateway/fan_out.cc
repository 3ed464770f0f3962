#include "services/gateway/fan_out.h"

#include <ranges>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_join.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

// The call as the folds get it: once a quorum has answered, the rest are cancelled if they are
// late.
class Patience {
 public:
  Patience(Clock& clock, const Call& call, int quorum, absl::Duration least)
      : clock_(clock),
        call_(call),
        unanswered_(quorum),
        least_(least),
        on_cancel_(call.cancellation, [stop = stop_] { stop.request_stop(); }) {
    call_.cancellation = stop_.get_token();
  }

  const Call& call() const { return call_; }

  void CountAnswer() {
    if (--unanswered_ != 0) return;
    const absl::Time now = clock_.Now();
    timer_ = clock_.After(std::min(std::max(least_, now - start_), (call_.deadline - now) / 2),
                          [stop = stop_] { stop.request_stop(); });
  }

 private:
  Clock& clock_;
  Call call_;
  std::atomic<int> unanswered_;
  const absl::Duration least_;
  const absl::Time start_ = clock_.Now();
  const std::stop_source stop_;
  const std::stop_callback<std::function<void()>> on_cancel_;
  Timer timer_;
};

Future<pb::MarkResponse> Await(const Services& services, Patience& patience, int fold,
                               Future<pb::MarkResponse> answer) {
  const absl::Cleanup timer = [&services, fold, start = absl::Now()] {
    services.metrics.RecordFold(fold, absl::Now() - start);
  };
  pb::MarkResponse response = co_await std::move(answer);
  patience.CountAnswer();
  co_return response;
}

// Overload is the caller's to retry, and no reason for a lesser answer.
bool IsOurOwnLimit(const absl::Status& status) {
  return absl::IsResourceExhausted(status) || absl::IsDeadlineExceeded(status);
}

}  // namespace

Future<FoldAnswers> AskFolds(const Services& services, const Call& call,
                             const AnalysisRequest& asked, const pb::PreprocessResponse& image) {
  const std::vector<int>& folds = asked.folds;
  const int quorum = asked.require_all_folds ? 0 : services.backends.quorum;
  Patience patience(*services.backends.clock, call, quorum, services.backends.fold_patience);
  std::vector<Future<pb::MarkResponse>> running = services.Mark(patience.call(), folds, image);
  for (auto&& [fold, answer] : std::views::zip(folds, running))
    answer = Await(services, patience, fold, std::move(answer));
  std::vector<absl::StatusOr<pb::MarkResponse>> answers = co_await All(std::move(running));
  co_await call.CheckWanted();

  FoldAnswers result;
  absl::Status cause;
  for (auto&& [fold, answer] : std::views::zip(folds, answers)) {
    (answer.ok() ? result.voted : result.missing).push_back(fold);
    if (cause.ok() || IsOurOwnLimit(answer.status())) cause = answer.status();
    if (answer.ok()) result.ballots.Add(*std::move(answer));
  }
  if (cause.ok() || (quorum > 0 && std::ssize(result.voted) >= quorum && !IsOurOwnLimit(cause))) {
    co_return result;
  }
  co_return absl::Status(
      IsOurOwnLimit(cause) ? cause.code() : absl::StatusCode::kUnavailable,
      absl::StrCat("no answer from fold ", absl::StrJoin(result.missing, ", fold "), ": ",
                   cause.message()));
}

}  // namespace sonofold
