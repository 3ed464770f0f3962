// Threads for batch work: loading, training and the command line.

#pragma once

#include <filesystem>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace sonofold {

// The cores that this process may keep busy: its affinity mask, capped by its cgroup's CPU quota.
// Libraries count the node's cores instead, which oversubscribes a pod.
int UsableCores(const std::filesystem::path& cgroup = "/sys/fs/cgroup");

// Calls work(0) … work(count - 1), in order of starting, on up to `threads` threads. Starts no
// more after a failure, and returns the first.
absl::Status ParallelFor(int count, int threads, absl::FunctionRef<absl::Status(int)> work);

}  // namespace sonofold
