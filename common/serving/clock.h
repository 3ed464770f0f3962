#pragma once

#include <functional>
#include <memory>

#include "absl/time/time.h"

namespace sonofold {

// Destroying it cancels it, unless it is already ringing.
using Timer = std::shared_ptr<void>;

// The time that hedging and patience go by. Tests move it by hand. Thread-safe.
class Clock {
 public:
  static Clock& Real();
  virtual ~Clock() = default;

  virtual absl::Time Now() const = 0;

  // Calls `ring` on some other thread, which it must not block.
  virtual Timer After(absl::Duration delay, std::function<void()> ring) = 0;
};

}  // namespace sonofold
