#include "common/base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <fstream>
#include <thread>
#include <vector>

#include "common/base/status.h"

namespace sonofold {

int UsableCores(const std::filesystem::path& cgroup) {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  double quota = 0;  // Stays 0 where there is no such file, or it says "max".
  double period = 0;
  std::ifstream(cgroup / "cpu.max") >> quota >> period;
  if (quota <= 0 || period <= 0) return cores;
  return std::min(cores, static_cast<int>(std::ceil(quota / period)));
}

absl::Status ParallelFor(int count, int threads, absl::FunctionRef<absl::Status(int)> work) {
  std::vector<absl::Status> results(count);
  std::atomic<int> next = 0;
  const auto take_turns = [&] {
    for (int i = next++; i < count; i = next++) {
      results[i] = CatchExceptions([&] { return work(i); });
      if (!results[i].ok()) next = count;
    }
  };
  {
    std::vector<std::jthread> workers(std::min(threads, count));
    for (std::jthread& worker : workers) worker = std::jthread(take_turns);
  }
  const auto failure = std::ranges::find_if_not(results, &absl::Status::ok);
  return failure == results.end() ? absl::OkStatus() : *failure;
}

absl::Status TryEach(const ForEach& for_each, int count,
                     absl::FunctionRef<absl::Status(int)> work) {
  std::vector<absl::Status> results(count);
  for_each(count, [&](int i) { results[i] = work(i); });
  for (const absl::Status& result : results) RETURN_IF_ERROR(result);
  return absl::OkStatus();
}

}  // namespace sonofold
