// Which calls a server takes on. It refuses at once what it could answer only late.

#pragma once

#include <deque>
#include <set>
#include <string>

#include "absl/synchronization/mutex.h"
#include "common/serving/call.h"

namespace sonofold {

// A burst may fill all `max_calls` places. Once one is refused, the server is overloaded until a
// second passes without a refusal, and meanwhile holds only as many single calls as it answered in
// the last half second, or an eighth of its places. Thread-safe; it must outlive its leases.
class Admission {
 public:
  Admission(int max_calls, size_t max_bytes) : max_calls_(max_calls), max_bytes_(max_bytes) {}

  // These fail with RESOURCE_EXHAUSTED.
  absl::StatusOr<Lease> AdmitSingle(absl::Time now);
  // A stream may keep its place for ever, so streams get only three quarters of the places: those
  // of one `caller` a half, and those of one `connection` a quarter.
  absl::StatusOr<Lease> AdmitStream(const std::string& caller, const std::string& connection);
  // More than `max_bytes` is granted only while little else is held.
  absl::StatusOr<Lease> Reserve(size_t bytes);

  // Says that a single call ended with an answer, which a quick refusal of bad input is not.
  void CountAnswer(absl::Time now);

 private:
  const int max_calls_;
  const size_t max_bytes_;
  absl::Mutex mutex_;
  int calls_ ABSL_GUARDED_BY(mutex_) = 0;
  int single_calls_ ABSL_GUARDED_BY(mutex_) = 0;
  std::multiset<std::string> stream_holders_ ABSL_GUARDED_BY(mutex_);  // Callers and connections.
  size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Time last_refusal_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  std::deque<absl::Time> answers_ ABSL_GUARDED_BY(mutex_);  // The latest, oldest first.
};

}  // namespace sonofold
