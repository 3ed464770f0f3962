#include <stdexcept>

#include "absl/cleanup/cleanup.h"
#include "common/serving/admission.h"
#include "common/serving/server_options.h"
#include "common/serving/tokens.h"
#include "common/serving/tracer.h"
#include "common/serving/worker_pool.h"
#include "tests/util/testing.h"

namespace sonofold {
namespace {

Future<int> Sum(Future<int> a, Future<int> b, bool& cleaned_up) {
  const absl::Cleanup cleanup = [&] { cleaned_up = true; };
  const int first = co_await std::move(a);
  if (first < 0) throw std::runtime_error("negative");
  co_return first + co_await std::move(b);
}

TEST(Future, ACoroutineGoesOnWhenItsValueComes) {
  const Promise<int> late;
  bool cleaned_up = false;
  Future<int> sum = Sum(Ready<int>(1), late.future(), cleaned_up);
  EXPECT_FALSE(cleaned_up);
  late.Set(2);
  EXPECT_EQ(std::move(sum).Wait().value(), 3);
}

TEST(Future, AFailureOrAnExceptionEndsTheCoroutineCleanly) {
  bool cleaned_up = false;
  EXPECT_THAT(Sum(Ready<int>(Invalid("bad")), Ready<int>(1), cleaned_up).Wait(), IsInvalid("bad"));
  EXPECT_TRUE(cleaned_up);
  EXPECT_THAT(Sum(Ready<int>(-1), Ready<int>(1), cleaned_up).Wait(),
              Fails(absl::StatusCode::kInternal, "negative"));
}

TEST(WorkerPool, ManyRacingResultsAllArriveInOrder) {
  Metrics metrics;
  WorkerPool workers(4, metrics);
  std::vector<Future<int>> futures;
  futures.reserve(2000);
  for (int i = 0; i < 2000; ++i) {
    futures.push_back(workers.Submit({}, [i]() -> absl::StatusOr<int> { return i; }));
  }
  const std::vector<absl::StatusOr<int>> results = All(std::move(futures)).Wait().value();
  for (int i = 0; i < 2000; ++i) ASSERT_EQ(results[i].value(), i);
}

TEST(WorkerPool, TakesTheOldestCallFirstAndDropsAbandonedWork) {
  Metrics metrics;
  WorkerPool workers(1, metrics);
  absl::Notification open;
  std::string order;
  std::vector<Future<bool>> futures;
  const auto submit = [&](const Call& call, char name) {
    futures.push_back(workers.Submit(call, [&, name]() -> absl::StatusOr<bool> {
      open.WaitForNotification();
      order += name;
      return true;
    }));
  };
  const std::stop_source caller;
  const absl::Time now = absl::Now();
  submit({.arrival = now}, 'a');
  submit({.arrival = now + absl::Seconds(2)}, 'c');
  submit({.arrival = now + absl::Seconds(1)}, 'b');
  submit({.cancellation = caller.get_token()}, 'x');
  submit({.deadline = now}, 'y');
  caller.request_stop();
  open.Notify();
  const auto results = All(std::move(futures)).Wait().value();
  EXPECT_EQ(order, "abc");
  EXPECT_THAT(results[3], Fails(absl::StatusCode::kCancelled, ""));
  EXPECT_THAT(results[4], Fails(absl::StatusCode::kDeadlineExceeded, ""));
}

TEST(WorkerPool, SharesATasksPartsAndPassesOnWhatOneThrows) {
  Metrics metrics;
  WorkerPool workers(3, metrics);
  const ForEach for_each = workers.Sharing();
  std::array<std::atomic<int>, 64> runs{};
  for_each(8, [&](int i) { for_each(8, [&](int j) { ++runs[8 * i + j]; }); });
  EXPECT_TRUE(std::ranges::all_of(runs, [](int count) { return count == 1; }));
  EXPECT_THROW(for_each(8,
                        [](int i) {
                          if (i == 5) throw std::out_of_range("5");
                        }),
               std::out_of_range);
}

TEST(Admission, TakesABurstButHoldsFewCallsWhileOverloaded) {
  Admission admission(16, 100);
  const absl::Time start = absl::Now();
  std::vector<Lease> held;
  const auto fill = [&](int milliseconds) {
    held.clear();
    while (true) {
      const auto place = admission.AdmitSingle(start + absl::Milliseconds(milliseconds));
      if (!place.ok()) return held.size();
      held.push_back(*place);
    }
  };
  EXPECT_EQ(fill(0), 16);
  EXPECT_EQ(fill(100), 2);
  for (int i = 0; i < 5; ++i) admission.CountAnswer(start + absl::Milliseconds(200));
  EXPECT_EQ(fill(300), 5);
  EXPECT_EQ(fill(1400), 16);
}

TEST(Admission, GrantsMoreMemoryThanItHasOnlyToOneAlone) {
  constexpr size_t kMebibyte = 1 << 20;
  Admission admission(16, 200 * kMebibyte);
  Lease memory = admission.Reserve(120 * kMebibyte).value();
  EXPECT_THAT(admission.Reserve(81 * kMebibyte),
              Fails(absl::StatusCode::kResourceExhausted, "busy"));
  EXPECT_THAT(admission.Reserve(80 * kMebibyte), IsOk());
  memory.reset();
  memory = admission.Reserve(300 * kMebibyte).value();
  EXPECT_FALSE(admission.Reserve(1).ok());
}

TEST(Admission, StreamsLeavePlacesForOthers) {
  Admission admission(16, 100);
  std::vector<Lease> held;
  const auto open = [&](const std::string& caller, const std::string& connection) {
    for (int opened = 0;; ++opened) {
      const absl::StatusOr<Lease> place = admission.AdmitStream(caller, connection);
      if (!place.ok()) return opened;
      held.push_back(*place);
    }
  };
  EXPECT_THAT(
      (std::array{open("a", "1"), open("a", "2"), open("a", "3"), open("b", "4"), open("c", "5")}),
      ElementsAre(4, 4, 0, 4, 0));
  EXPECT_THAT(admission.AdmitSingle(absl::Now()), IsOk());
  held.clear();
  EXPECT_EQ(open("a", "3"), 4);
}

TEST(Tokens, NameTheirHoldersUntilTheirLastDayEnds) {
  const Scratch scratch;
  Tokens tokens(scratch.Write("t",
                              "\xEF\xBB\xBF# Ward 3\r\nris "
                              "0123456789abcdef\r\n\r\nguest\tfedcba9876543210 2030-05-01\r\n"));
  const absl::Time night =
      absl::FromCivil(absl::CivilMinute(2030, 5, 1, 23, 59), absl::UTCTimeZone());
  EXPECT_EQ(tokens.Identify("bearer 0123456789abcdef", night).value(), "ris");
  EXPECT_EQ(tokens.Identify("Bearer fedcba9876543210", night).value(), "guest");
  EXPECT_THAT(tokens.Identify("Bearer fedcba9876543210", night + absl::Minutes(1)),
              Fails(absl::StatusCode::kUnauthenticated, "expired"));
  scratch.Write("t", "ris 0123456789abcdef\nguest short\n");
  EXPECT_THAT(tokens.Check(), IsInvalid("line 2"));
  EXPECT_FALSE(tokens.Identify("Bearer 0123456789abcdef", night + absl::Minutes(2)).ok());
  scratch.Write("t", "ris 0123456789abcdef 2030-02-31\n");
  EXPECT_THAT(tokens.Check(), IsInvalid("line 1"));
}

TEST(Tracer, ContinuesOnlyAValidTrace) {
  const Tracer tracer("test", "", 0);
  const std::string trace(32, 'a');
  const Span child = tracer.Start("00-" + trace + "-00000000000000b7-01");
  EXPECT_EQ(child.parent_id, "00000000000000b7");
  EXPECT_THAT(child.Traceparent(), testing::MatchesRegex("00-a{32}-[0-9a-f]{16}-01"));
  for (const std::string& header :
       {"00-" + trace + "-0000000000000000-01", "00-" + trace, std::string("\"")}) {
    EXPECT_NE(tracer.Start(header).trace_id, trace);
    EXPECT_FALSE(tracer.Start(header).sampled);
  }
}

TEST(RequestId, IsTheCallersOnlyIfPlain) {
  EXPECT_EQ(RequestId("ris-7:a/b"), "ris-7:a/b");
  for (const std::string& offered : {std::string("a\nb"), std::string(129, 'a'), std::string()}) {
    EXPECT_THAT(RequestId(offered), testing::MatchesRegex("[0-9a-f]{32}"));
  }
  EXPECT_NE(RequestId(), RequestId());
}

TEST(ServerOptions, StayOnLoopbackUnlessToldOtherwise) {
  for (const char* address : {"127.0.0.1:0", "127.8.0.1:80", "localhost:1", "[::1]:65535"}) {
    EXPECT_THAT(ServerOptions{.listen = address}.Check(), IsOk());
  }
  for (const char* address : {"0.0.0.0:1", "[::]:1", "127.example:1"}) {
    EXPECT_THAT(ServerOptions{.listen = address}.Check(), IsInvalid("--insecure"));
    EXPECT_THAT((ServerOptions{.listen = address, .security = {.certificate = "c"}}.Check()),
                IsInvalid("--insecure"));
    EXPECT_THAT((ServerOptions{.listen = address, .security = {.tokens = "t"}}.Check()),
                IsInvalid("--insecure"));
    EXPECT_THAT(
        (ServerOptions{.listen = address, .security = {.certificate = "c", .tokens = "t"}}.Check()),
        IsOk());
    EXPECT_THAT((ServerOptions{.listen = address, .insecure = true}.Check()), IsOk());
  }
  for (const char* address : {"8080", ":8080", "127.0.0.1", "127.0.0.1:70000"}) {
    EXPECT_THAT(ServerOptions{.http = address}.Check(), IsInvalid("not HOST:PORT"));
  }
}

}  // namespace
}  // namespace sonofold
