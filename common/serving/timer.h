#pragma once

#include <grpcpp/alarm.h>

#include <functional>
#include <memory>

#include "absl/time/clock.h"

namespace sonofold {

// Destroying it cancels it, unless it is already ringing.
using Timer = std::unique_ptr<grpc::Alarm>;

// Calls `ring` on one of gRPC's threads, which it must not block.
inline Timer After(absl::Duration delay, std::function<void()> ring) {
  auto alarm = std::make_unique<grpc::Alarm>();
  alarm->Set(absl::ToChronoTime(absl::Now() + delay), [ring = std::move(ring)](bool due) {
    if (due) ring();
  });
  return alarm;
}

}  // namespace sonofold
