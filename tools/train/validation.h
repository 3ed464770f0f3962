#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/base/progress.h"
#include "tools/dataset/summary.h"
#include "tools/train/examples.h"

namespace sonofold {

// How well held-out examples were outlined.
class Validation {
 public:
  void Add(const Example& example, const cv::Mat& truth, const cv::Mat& outline);

  // Over the examples with a lesion.
  double MeanDice() const { return Summarize(all_).mean_dice.value_or(0); }

  // A line for each source.
  void Print(const std::string& title, Progress& progress) const;

 private:
  std::vector<CaseResult> all_;
  std::map<std::string, std::vector<CaseResult>> by_source_;
};

}  // namespace sonofold
