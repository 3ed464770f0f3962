#pragma once

#include <semaphore.h>

#include <csignal>

#include "absl/time/clock.h"

namespace sonofold {

// Lets the main thread sleep until SIGTERM or SIGINT.
class StopSignal {
 public:
  StopSignal() {
    sem_init(&received_, 0, 0);
    for (const int number : {SIGTERM, SIGINT}) {
      std::signal(number, [](int) { sem_post(&received_); });
    }
  }

  // Whether one came within `patience`.
  static bool Wait(absl::Duration patience) {
    const timespec until = absl::ToTimespec(absl::Now() + patience);
    return sem_timedwait(&received_, &until) == 0;
  }

 private:
  static inline sem_t received_;
};

}  // namespace sonofold
