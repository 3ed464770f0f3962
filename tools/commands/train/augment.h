#pragma once

#include "common/base/random.h"
#include "sonofold/model/v1/recipe.pb.h"
#include "tools/commands/train/examples.h"

namespace sonofold {

// The same tissue as another scanner, preset or operator might have shown it.
MaskedScan Augment(const MaskedScan& scan, const model::v1::Augmentation& how, Random& random);

// The outline of `lesion` as a network might have drawn it, in a mask of `size`.
cv::Mat Misdraw(const Region& lesion, cv::Size size, Random& random);

}  // namespace sonofold
