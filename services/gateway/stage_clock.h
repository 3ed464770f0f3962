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
    Record(std::exchange(stage_, ""), absl::Now() - start_);
  }

  // Ends the stage as the parts that another service timed. The first gets the time on the way too.
  void StopAs(const google::protobuf::RepeatedPtrField<v1::StageTime>& parts) {
    absl::Duration on_the_way = absl::Now() - start_;
    for (const v1::StageTime& part : parts) on_the_way -= absl::Milliseconds(part.milliseconds());
    for (const v1::StageTime& part : parts) {
      Record(part.stage(), absl::Milliseconds(part.milliseconds()) + std::exchange(on_the_way, {}));
    }
    stage_.clear();
  }

 private:
  void Record(const std::string& stage, absl::Duration time) {
    metrics_.RecordStage(stage, time);
    v1::StageTime& entry = *provenance_.add_stage_times();
    entry.set_stage(stage);
    entry.set_milliseconds(absl::ToDoubleMilliseconds(time));
  }

  Metrics& metrics_;
  v1::Provenance& provenance_;
  std::string stage_;
  absl::Time start_;
};

}  // namespace sonofold
