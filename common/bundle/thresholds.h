#pragma once

namespace sonofold {

// Of the two operating points. A score at or above one is called possibly malignant.
struct Thresholds {
  double high_sensitivity = 0;
  double high_specificity = 0;
};

}  // namespace sonofold
