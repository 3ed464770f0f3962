#include "common/serving/replica_set.h"

#include <grpcpp/create_channel.h>

#include <algorithm>
#include <tuple>

#include "absl/time/clock.h"

namespace sonofold {
namespace {

constexpr absl::Duration kLookUpInterval = absl::Seconds(2);

// `address` is IP:PORT. The server's certificate must be for `host`.
std::shared_ptr<Replica> Open(const std::string& address, const std::string& host,
                              const std::shared_ptr<grpc::ChannelCredentials>& credentials) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxReplyBytes);
  arguments.SetSslTargetNameOverride(host);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);  // Images go where they were sent, only.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5000);  // It is the time limit of connecting.
  // A peer that has frozen or vanished is given up after 20 s.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 10000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 10000);
  arguments.SetInt("grpc.http2.ping_timeout_ms", 10000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  auto replica = std::make_shared<Replica>();
  replica->channel = grpc::CreateCustomChannel(
      (address.starts_with('[') ? "ipv6:" : "ipv4:") + address, credentials, arguments);
  return replica;
}

// Lower is better.
auto Rank(const Replica& replica, absl::Time now) {
  const grpc_connectivity_state state = replica.channel->GetState(/*try_to_connect=*/true);
  return std::tuple(state == GRPC_CHANNEL_TRANSIENT_FAILURE,
                    replica.shunned_until > absl::ToUnixMillis(now), state != GRPC_CHANNEL_READY,
                    replica.calls.load());
}

}  // namespace

ReplicaSet::ReplicaSet(std::vector<Target> targets,
                       std::shared_ptr<grpc::ChannelCredentials> credentials)
    : targets_(std::move(targets)),
      credentials_(std::move(credentials)),
      by_target_(targets_.size()) {
  LookUp();
  if (std::ranges::all_of(targets_, &Address::IsNumeric, &Target::address)) return;
  watcher_ = std::jthread([this] {
    const auto closes = [this] {
      const absl::MutexLock lock(mutex_);
      return mutex_.AwaitWithTimeout(absl::Condition(&closing_), kLookUpInterval);
    };
    while (!closes()) LookUp();
  });
}

ReplicaSet::ReplicaSet(std::shared_ptr<grpc::Channel> only)
    : replicas_{std::make_shared<Replica>()} {
  replicas_[0]->channel = std::move(only);
}

ReplicaSet::~ReplicaSet() {
  const absl::MutexLock lock(mutex_);
  closing_ = true;
}

void ReplicaSet::LookUp() {
  std::vector<std::shared_ptr<Replica>> all;
  for (size_t i = 0; i < targets_.size(); ++i) {
    ByAddress found;
    for (const std::string& address : Resolve(targets_[i])) {
      found[address] = by_target_[i].contains(address)
                           ? by_target_[i][address]
                           : Open(address, targets_[i].address.host, credentials_);
    }
    if (!found.empty()) by_target_[i] = std::move(found);
    for (const auto& [address, replica] : by_target_[i]) all.push_back(replica);
  }
  const absl::MutexLock lock(mutex_);
  replicas_.swap(all);
}

std::shared_ptr<Replica> ReplicaSet::Pick(const std::vector<std::shared_ptr<Replica>>& tried) {
  std::vector<std::shared_ptr<Replica>> choices;
  {
    const absl::MutexLock lock(mutex_);
    if (replicas_.empty()) return nullptr;
    choices = replicas_;
    std::ranges::rotate(choices, choices.begin() + static_cast<int>(turn_++ % choices.size()));
  }
  std::erase_if(choices, [&](const auto& one) { return std::ranges::contains(tried, one); });
  const auto best = std::ranges::min_element(
      choices, {}, [now = absl::Now()](const auto& one) { return Rank(*one, now); });
  return best == choices.end() ? nullptr : *best;
}

size_t ReplicaSet::size() const {
  const absl::MutexLock lock(mutex_);
  return replicas_.size();
}

}  // namespace sonofold
