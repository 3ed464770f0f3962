#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "sonofold/v1/sonofold.pb.h"

namespace sonofold {

inline v1::Verdict VerdictAt(double threshold, double score) {
  return score >= threshold ? v1::VERDICT_POSSIBLY_MALIGNANT : v1::VERDICT_POSSIBLY_BENIGN;
}

inline double LogOdds(double score) {
  score = std::clamp(score, 1e-9, 1 - 1e-9);
  return std::log(score / (1 - score));
}

// Of several views of one lesion: the mean of their log-odds, as a score.
inline double JointScore(std::span<const double> scores) {
  double sum = 0;
  for (const double score : scores) sum += LogOdds(score);
  return 1 / (1 + std::exp(-sum / static_cast<double>(scores.size())));
}

}  // namespace sonofold
