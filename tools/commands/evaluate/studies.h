// The papers' experiments, which take many calls for each image.

#pragma once

#include <cmath>
#include <vector>

#include "tools/support/trial.h"

namespace sonofold {

// Each value is a Dice of the bare vote. They are empty for a normal image.
struct VoteStudy {
  std::vector<double> by_votes_needed;  // From one to all.
  std::vector<double> by_voters;  // The same; which folds those are turns from image to image.
  std::vector<double> by_fold;
  // 1 if the image's verdict changes when a fifth of the folds are left out.
  double changed_by_quorum = NAN;
};

// They are NaN for a normal image.
struct ClickStudy {
  double score = NAN;        // From a click on the largest lesion's innermost pixel.
  double moved_score = NAN;  // From one up to 32 pixels away on each axis, and still in the lesion.
  double shifted_score = NAN;  // Of the first outline, moved as far, and so not re-centred.
  double unchanged = NAN;      // The share of such moves that keep the verdict.
};

// For each case. `automatic` is what that route found.
absl::StatusOr<std::vector<VoteStudy>> StudyVote(const Trial& trial, const Findings& automatic);
absl::StatusOr<std::vector<ClickStudy>> StudyClicks(const Trial& trial);

}  // namespace sonofold
