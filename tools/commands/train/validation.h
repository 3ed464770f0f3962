#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "common/base/progress.h"
#include "tools/commands/train/examples.h"
#include "tools/support/dataset/summary.h"

namespace sonofold {

// Follows the name of a network whose held-out figures flatter it.
inline constexpr const char* kSeenByTeacher = ", whose teacher saw these patients";
inline constexpr const char* kOnOtherSplits = ", on the other splits";

// How well held-out examples were outlined.
class Validation {
 public:
  // A model-labelled example does not count. Threads may add at once, but not while any reads.
  void Add(const Example& example, const cv::Mat& truth, const cv::Mat& outline);

  // Over the examples with a lesion.
  double MeanDice() const { return Summarize(all_).mean_dice.value_or(0); }

  // A line for each source.
  void Print(const std::string& title, Progress& progress) const;

 private:
  absl::Mutex adding_;
  std::vector<CaseResult> all_;
  std::map<std::string, std::vector<CaseResult>> by_source_;
};

}  // namespace sonofold
