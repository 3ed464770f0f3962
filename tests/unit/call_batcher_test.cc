#include "common/serving/call_batcher.h"

#include <array>
#include <deque>
#include <map>

#include "sonofold/internal/v1/internal.pb.h"
#include "tests/util/testing.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

using FoldBatcher = CallBatcher<pb::MarkRequest, pb::MarkResponse>;

// Folds of one replica each, which answer when the test says. A mask's width is its input's length.
class CallBatcherTest : public testing::Test {
 protected:
  struct Sent {
    Call call;
    pb::MarkRequest request;
    Promise<pb::MarkResponse> promise;
  };

  void Ask(const std::string& id, std::initializer_list<int> lengths) {
    pb::MarkRequest request;
    for (const int length : lengths) request.add_items()->resize(length);
    std::move(batcher_->Ask({.request_id = id, .cancellation = callers_[id].get_token()},
                            std::array{0}, request)[0])
        .Then([this, id](const absl::StatusOr<pb::MarkResponse>& response) {
          answers_[id] = response.ok() ? "" : absl::StatusCodeToString(response.status().code());
          for (int i = 0; response.ok() && i < response->items_size(); ++i) {
            absl::StrAppend(&answers_[id], response->items(i).width());
          }
        });
  }

  void Answer(int batch) {
    pb::MarkResponse response;
    for (const std::string& input : sent_[batch].request.items()) {
      response.add_items()->set_width(static_cast<int>(input.size()));
    }
    sent_[batch].promise.Set(response);
  }

  std::deque<Sent> sent_;
  std::map<std::string, std::stop_source> callers_;
  std::map<std::string, std::string> answers_;
  const Endpoint<pb::MarkRequest, pb::MarkResponse> fold_ = [this](const Call& call,
                                                                   pb::MarkRequest request) {
    return sent_.emplace_back(call, std::move(request)).promise.future();
  };
  const std::shared_ptr<FoldBatcher> batcher_ =
      std::make_shared<FoldBatcher>(std::vector(5, fold_), [] { return 1; });
};

TEST_F(CallBatcherTest, ALoneRequestGoesAtOnceAndThoseThatWaitGoTogether) {
  Ask("a", {1});
  ASSERT_EQ(sent_.size(), 1);
  Ask("b", {2, 3});
  Ask("c", {4});
  ASSERT_EQ(sent_.size(), 1);
  Answer(0);
  ASSERT_EQ(sent_.size(), 2);
  EXPECT_EQ(sent_[1].call.request_id, "b");
  EXPECT_EQ(sent_[1].call.companions.at(0).request_id, "c");
  Answer(1);
  EXPECT_EQ(answers_, (std::map<std::string, std::string>{{"a", "1"}, {"b", "23"}, {"c", "4"}}));
}

TEST_F(CallBatcherTest, EachIsCancelledByItselfAndTheBatchWithTheLast) {
  for (const char* id : {"a", "b", "c", "d"}) Ask(id, {1});
  callers_["b"].request_stop();
  EXPECT_EQ(answers_["b"], "CANCELLED");
  sent_[0].promise.Set(absl::UnavailableError("down"));
  EXPECT_EQ(answers_["a"], "UNAVAILABLE");
  EXPECT_EQ(sent_.at(1).request.items_size(), 2);
  callers_["c"].request_stop();
  EXPECT_FALSE(sent_[1].call.cancellation.stop_requested());
  callers_["d"].request_stop();
  EXPECT_TRUE(sent_[1].call.cancellation.stop_requested());
  Answer(1);
  EXPECT_EQ(answers_["d"], "CANCELLED");
}

TEST_F(CallBatcherTest, AFrozenFoldHoldsUpNoLaterRound) {
  (void)batcher_->Ask({}, std::array{0, 1, 2, 3, 4}, {});
  Ask("b", {1});
  for (const int fold : {0, 1, 2}) Answer(fold);
  EXPECT_EQ(sent_.size(), 5);
  Answer(3);
  EXPECT_EQ(sent_.size(), 6);
}

}  // namespace
}  // namespace sonofold
