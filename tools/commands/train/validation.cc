#include "tools/commands/train/validation.h"

#include <opencv2/core.hpp>

#include "absl/strings/str_format.h"
#include "common/lesion/geometry/region.h"

namespace sonofold {

void Validation::Add(const Example& example, const cv::Mat& truth, const cv::Mat& outline) {
  if (example.model_labelled) return;
  const CaseResult result{.label = example.label,
                          .dice = Dice(truth, outline),
                          .lesions = cv::hasNonZero(outline) ? 1 : 0};
  const absl::MutexLock lock(adding_);
  all_.push_back(result);
  by_source_[example.source].push_back(result);
}

void Validation::Print(const std::string& title, Progress& progress) const {
  for (const auto& [source, results] : by_source_) {
    const Summary summary = Summarize(results);
    progress.Print(absl::StrFormat(
        "%s: Dice %.4f, median %.4f, normals marked %.0f%%, in %d held-out %s%simages", title,
        summary.mean_dice.value_or(NAN), summary.median_dice.value_or(NAN),
        100 * summary.normals_marked.value_or(0), summary.images, source,
        source.empty() ? "" : " "));
  }
}

}  // namespace sonofold
