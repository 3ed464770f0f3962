#pragma once

#include <string>
#include <utility>

#include "absl/time/clock.h"
#include "common/serving/metrics.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold {

// Times a call's stages, one after another, for its reply and for the metrics. A stage that fails
// is timed too, when the clock is destroyed.
class StageClock {
 public:
  StageClock(Metrics& metrics, v1::Provenance& provenance)
      : metrics_(metrics), provenance_(provenance) {}
  ~StageClock() { Stop(); }
  StageClock(const StageClock&) = delete;
  StageClock& operator=(const StageClock&) = delete;

  // Also ends the stage before.
  void Start(std::string stage) {
    Stop();
    stage_ = std::move(stage);
    start_ = absl::Now();
  }

  void Stop() {
    if (stage_.empty()) return;
    const absl::Duration time = absl::Now() - start_;
    metrics_.RecordStage(stage_, time);
    v1::StageTime& entry = *provenance_.add_stage_times();
    entry.set_stage(std::exchange(stage_, ""));
    entry.set_milliseconds(absl::ToDoubleMilliseconds(time));
  }

 private:
  Metrics& metrics_;
  v1::Provenance& provenance_;
  std::string stage_;
  absl::Time start_;
};

}  // namespace sonofold
