#include "tools/support/dataset/summary.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "tools/support/dataset/scores.h"

namespace sonofold {
namespace {

std::optional<double> Mean(const std::vector<double>& values) {
  if (values.empty()) return std::nullopt;
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

std::optional<double> Median(std::vector<double> values) {
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

Summary Summarize(std::span<const CaseResult> results) {
  std::vector<double> dice;
  std::vector<double> right;
  std::vector<double> caught;
  std::vector<double> cleared;
  std::vector<double> alarms;
  std::vector<double> reassurances;
  std::vector<double> marked;
  std::vector<Scored> scores;
  for (const CaseResult& result : results) {
    if (result.label == Label::kNormal) {
      marked.push_back(result.lesions > 0 ? 1 : 0);
      continue;
    }
    const bool malignant = result.label == Label::kMalignant;
    if (!std::isnan(result.dice)) dice.push_back(result.dice);
    scores.push_back({result.score, malignant});
    right.push_back(result.called_malignant == malignant ? 1 : 0);
    (malignant ? caught : cleared).push_back(right.back());
    (result.called_malignant ? alarms : reassurances).push_back(right.back());
  }
  return {.images = static_cast<int>(results.size()),
          .mean_dice = Mean(dice),
          .median_dice = Median(dice),
          .auc = HasBothKinds(scores) ? std::optional(Auc(scores)) : std::nullopt,
          .accuracy = Mean(right),
          .sensitivity = Mean(caught),
          .specificity = Mean(cleared),
          .ppv = Mean(alarms),
          .npv = Mean(reassurances),
          .normals_marked = Mean(marked)};
}

}  // namespace sonofold
