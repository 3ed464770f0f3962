// Threads for batch work: loading, training and the command line.

#pragma once

#include <filesystem>
#include <functional>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace sonofold {

// The cores that this process may keep busy: its affinity mask, capped by its cgroup's CPU quota.
// Libraries count the node's cores instead, which oversubscribes a pod.
int UsableCores(const std::filesystem::path& cgroup = "/sys/fs/cgroup");

// Calls work(0) … work(count - 1), in order of starting, on up to `threads` threads. Starts no
// more after a failure, and returns the first.
absl::Status ParallelFor(int count, int threads, absl::FunctionRef<absl::Status(int)> work);

// Calls work(0) … work(count - 1), perhaps side by side, and returns when all are done.
using ForEach = std::function<void(int count, absl::FunctionRef<void(int)> work)>;

// The same for work that can fail. Returns the failure of the lowest number.
absl::Status TryEach(const ForEach& for_each, int count, absl::FunctionRef<absl::Status(int)> work);

inline void InTurn(int count, absl::FunctionRef<void(int)> work) {
  for (int i = 0; i < count; ++i) work(i);
}

}  // namespace sonofold
