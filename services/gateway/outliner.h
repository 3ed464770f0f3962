#pragma once

#include <vector>

#include "common/lesion/look.h"
#include "services/gateway/fan_out.h"
#include "services/gateway/stage_clock.h"

namespace sonofold {

// Gets from a decoded image to measured lesions, by the question's method. It, and all that it is
// given, must outlive the future of Find.
class Outliner {
 public:
  Outliner(const Services& services, const Call& call, const Question& question,
           const internal::v1::PreprocessResponse& image, StageClock& clock)
      : services_(services), call_(call), question_(question), image_(image), clock_(clock) {}

  Future<internal::v1::Outline> Find();

  // Empty if no fold was asked.
  const Poll& poll() const { return poll_; }

 private:
  Future<internal::v1::Outline> Vote();
  Future<internal::v1::Outline> LookAgain(internal::v1::Outline voted);
  Future<std::optional<Region>> Recheck(Region voted, ScanArea area);
  Future<internal::v1::Outline> SearchAtPoint();
  Future<internal::v1::Outline> GrowLevelSets();
  Future<internal::v1::Outline> Measure(std::vector<v1::Mask> masks);

  // The point network's chances for each look.
  Future<std::vector<cv::Mat>> RunLooks(std::vector<Look> looks);
  Future<cv::Mat> RunLook(Look look);
  Lens lens() const;

  // Work on pixels belongs on a worker: in a cluster, a coroutine resumes on one of gRPC's threads.
  template <typename Work, typename T = std::invoke_result_t<Work>>
  Future<T> Compute(Work work) {
    return services_.workers.Submit(call_, [work] { return absl::StatusOr<T>(work()); });
  }

  const Services& services_;
  const Call& call_;
  const Question& question_;
  const internal::v1::PreprocessResponse& image_;
  StageClock& clock_;
  Poll poll_;
};

}  // namespace sonofold
