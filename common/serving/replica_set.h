// The replicas of one service, and which to call next.

#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "common/serving/dns.h"

namespace grpc {
class Channel;
class ChannelCredentials;
}  // namespace grpc

namespace sonofold {

// The largest reply has the largest image's pixels, and more.
inline constexpr int kMaxReplyBytes = 256 << 20;

struct Replica {
  std::shared_ptr<grpc::Channel> channel;
  std::atomic<int> calls = 0;              // In progress.
  std::atomic<int64_t> shunned_until = 0;  // In Unix milliseconds.
};

// A name stands for all its addresses, and is looked up every two seconds. If it has none, its last
// stay: a service that is being shut down leaves DNS before it stops answering. Thread-safe.
class ReplicaSet {
 public:
  ReplicaSet(std::vector<Target> targets, std::shared_ptr<grpc::ChannelCredentials> credentials);
  explicit ReplicaSet(std::shared_ptr<grpc::Channel> only);
  ~ReplicaSet();
  ReplicaSet(const ReplicaSet&) = delete;
  ReplicaSet& operator=(const ReplicaSet&) = delete;

  // The best that is not among `tried`: connected, not shunned, and least busy. Equals take turns.
  // Null if there is none.
  std::shared_ptr<Replica> Pick(const std::vector<std::shared_ptr<Replica>>& tried = {});

  size_t size() const;

 private:
  using ByAddress = std::map<std::string, std::shared_ptr<Replica>>;

  void LookUp();

  const std::vector<Target> targets_;
  const std::shared_ptr<grpc::ChannelCredentials> credentials_;
  std::vector<ByAddress> by_target_;  // Only LookUp uses it.
  mutable absl::Mutex mutex_;
  std::vector<std::shared_ptr<Replica>> replicas_ ABSL_GUARDED_BY(mutex_);
  size_t turn_ ABSL_GUARDED_BY(mutex_) = 0;
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
  std::jthread watcher_;
};

}  // namespace sonofold
