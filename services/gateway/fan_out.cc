#include "services/gateway/fan_out.h"

#include <ranges>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_join.h"
#include "common/serving/timer.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

using Masks = std::vector<v1::Mask>;  // One fold's, for each frame.

// The call as the folds get it: once a quorum has answered, the rest are cancelled if they are
// late.
class Patience {
 public:
  Patience(const Call& call, int quorum, absl::Duration least)
      : call_(call),
        unanswered_(quorum),
        least_(least),
        on_cancel_(call.cancellation, [stop = stop_] { stop.request_stop(); }) {
    call_.cancellation = stop_.get_token();
  }

  const Call& call() const { return call_; }

  void CountAnswer() {
    if (--unanswered_ != 0) return;
    const absl::Time now = absl::Now();
    timer_ = After(std::min(std::max(least_, now - start_), (call_.deadline - now) / 2),
                   [stop = stop_] { stop.request_stop(); });
  }

 private:
  Call call_;
  std::atomic<int> unanswered_;
  const absl::Duration least_;
  const absl::Time start_ = absl::Now();
  const std::stop_source stop_;
  const std::stop_callback<std::function<void()>> on_cancel_;
  Timer timer_;
};

Future<Masks> AskFold(const Services& services, Patience& patience, int fold,
                      const pb::PreprocessResponse& image) {
  const absl::Cleanup timer = [&services, fold, start = absl::Now()] {
    services.metrics.RecordFold(fold, absl::Now() - start);
  };
  Masks masks;
  for (const std::string& input : image.network_inputs()) {
    pb::MarkRequest request;
    request.set_bundle_digest(services.bundle.digest());
    request.set_fold(fold);
    request.set_network_input(input);
    pb::MarkResponse response =
        co_await services.backends.folds[fold](patience.call(), std::move(request));
    masks.push_back(std::move(*response.mutable_mask()));
  }
  patience.CountAnswer();
  co_return masks;
}

// Overload is the caller's to retry, and no reason for a lesser answer.
bool IsOurOwnLimit(const absl::Status& status) {
  return absl::IsResourceExhausted(status) || absl::IsDeadlineExceeded(status);
}

}  // namespace

Future<Poll> AskFolds(const Services& services, const Call& call, const Question& question,
                      const pb::PreprocessResponse& image) {
  const std::vector<int>& folds = question.folds;
  const int quorum = question.require_all_folds ? 0 : services.backends.quorum;
  Patience patience(call, quorum, services.backends.fold_patience);
  std::vector<Future<Masks>> asked;
  asked.reserve(folds.size());
  for (const int fold : folds) asked.push_back(AskFold(services, patience, fold, image));
  std::vector<absl::StatusOr<Masks>> answers = co_await All(std::move(asked));
  co_await call.CheckWanted();

  Poll poll;
  for (int frame = 0; frame < image.network_inputs_size(); ++frame) poll.ballots.Add();
  absl::Status cause;
  for (auto&& [fold, answer] : std::views::zip(folds, answers)) {
    (answer.ok() ? poll.voted : poll.missing).push_back(fold);
    if (cause.ok() || IsOurOwnLimit(answer.status())) cause = answer.status();
    for (int frame = 0; answer.ok() && frame < poll.ballots.size(); ++frame) {
      *poll.ballots[frame].add_masks() = std::move((*answer)[frame]);
    }
  }
  if (cause.ok() || (quorum > 0 && std::ssize(poll.voted) >= quorum && !IsOurOwnLimit(cause))) {
    co_return poll;
  }
  co_return absl::Status(
      IsOurOwnLimit(cause) ? cause.code() : absl::StatusCode::kUnavailable,
      absl::StrCat("no answer from fold ", absl::StrJoin(poll.missing, ", fold "), ": ",
                   cause.message()));
}

}  // namespace sonofold
