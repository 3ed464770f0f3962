#include "common/serving/clock.h"

#include <grpcpp/alarm.h>

#include "absl/base/no_destructor.h"
#include "absl/time/clock.h"

namespace sonofold {
namespace {

class RealClock final : public Clock {
 public:
  absl::Time Now() const override { return absl::Now(); }

  Timer After(absl::Duration delay, std::function<void()> ring) override {
    auto alarm = std::make_shared<grpc::Alarm>();
    alarm->Set(absl::ToChronoTime(Now() + delay), [ring = std::move(ring)](bool due) {
      if (due) ring();
    });
    return alarm;
  }
};

}  // namespace

Clock& Clock::Real() {
  static absl::NoDestructor<RealClock> clock;
  return *clock;
}

}  // namespace sonofold
