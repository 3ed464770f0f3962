#include <atomic>

#include "common/serving/remote.h"
#include "common/serving/runtime.h"
#include "sonofold/internal/v1/internal.grpc.pb.h"
#include "tests/util/manual_clock.h"
#include "tests/util/testing.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

class Replica final : public pb::Fold::CallbackService {
 public:
  explicit Replica(Endpoint<pb::MarkRequest, pb::MarkResponse> mark) : mark_(std::move(mark)) {}
  ~Replica() override { runtime_.Drain(); }

  std::string Listen() { return runtime_.Listen(*this).value(); }

  grpc::ServerUnaryReactor* Mark(grpc::CallbackServerContext* context,
                                 const pb::MarkRequest* request,
                                 pb::MarkResponse* response) override {
    return runtime_.Answer(context, *request, response, mark_);
  }

 private:
  Endpoint<pb::MarkRequest, pb::MarkResponse> mark_;
  Runtime runtime_{{}, pb::Fold::service_full_name()};
};

TEST(Hedging, ASlowCallGoesToASecondReplicaAndTheFirstAnswerWins) {
  const Promise<pb::MarkResponse> stalled;
  absl::Notification first_has_come;
  std::atomic<int> calls = 0;
  const auto mark = [&](const Call&, const pb::MarkRequest&) {
    if (++calls > 1) return Ready<pb::MarkResponse>(pb::MarkResponse());
    first_has_come.Notify();
    return stalled.future();
  };
  Replica one(mark);
  Replica other(mark);
  Metrics metrics;
  ManualClock clock;
  Endpoint<pb::MarkRequest, pb::MarkResponse> fold;
  Connect(fold, Remote::Open({one.Listen(), other.Listen()},
                             {.metrics = &metrics, .service = "fold-0", .clock = &clock})
                    .value());

  Future<pb::MarkResponse> answer = fold({}, {});
  first_has_come.WaitForNotification();
  EXPECT_EQ(clock.Advance(absl::Milliseconds(49)), 0);
  EXPECT_EQ(clock.Advance(absl::Milliseconds(1)), 1);
  EXPECT_TRUE(std::move(answer).Wait().ok());
  EXPECT_EQ(calls, 2);
  EXPECT_THAT(metrics.Text(), HasSubstr("sonofold_hedges_total{backend=\"fold-0\"} 1"));
  stalled.Set(absl::CancelledError());
}

}  // namespace
}  // namespace sonofold
