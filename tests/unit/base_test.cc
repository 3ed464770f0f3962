#include <stdexcept>

#include "common/base/parallel.h"
#include "common/base/progress.h"
#include "tests/util/testing.h"

namespace sonofold {
namespace {

TEST(Files, FailuresNameThePath) {
  const Scratch scratch;
  EXPECT_THAT(ReadFile(scratch / "absent"), Fails(absl::StatusCode::kNotFound, "absent"));
  EXPECT_THAT(WriteFile(scratch / "no/folder", ""),
              Fails(absl::StatusCode::kNotFound, "no/folder"));
  EXPECT_THAT(ReadFile(scratch.Write("large", "12345"), 4),
              Fails(absl::StatusCode::kResourceExhausted, "large"));
}

TEST(Files, AFailedWriteLeavesNothingBehind) {
  const Scratch scratch;
  scratch.Write("taken/file", "kept");
  EXPECT_FALSE(WriteFile(scratch / "taken", "new").ok());
  EXPECT_EQ(scratch.Read("taken/file"), "kept");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch / ""), {}), 1);
}

TEST(UsableCores, FollowTheCgroupQuota) {
  const Scratch cgroup;
  const int unlimited = UsableCores(cgroup / "");
  cgroup.Write("cpu.max", "max 100000\n");
  EXPECT_EQ(UsableCores(cgroup / ""), unlimited);
  cgroup.Write("cpu.max", "50000 100000\n");
  EXPECT_EQ(UsableCores(cgroup / ""), 1);
}

TEST(ParallelFor, StopsAtAFailureAndTurnsExceptionsIntoIt) {
  int started = 0;
  const absl::Status status = ParallelFor(10, 1, [&](int i) {
    ++started;
    if (i == 2) throw std::runtime_error("third");
    return absl::OkStatus();
  });
  EXPECT_THAT(status, Fails(absl::StatusCode::kInternal, "third"));
  EXPECT_EQ(started, 3);
}

TEST(Printable, KeepsTextAsText) { EXPECT_EQ(Printable("é\n\x1B[2J.png"), "é??[2J.png"); }

}  // namespace
}  // namespace sonofold
