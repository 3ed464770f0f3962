#pragma once

#include "common/base/random.h"
#include "sonofold/model/v1/recipe.pb.h"
#include "tools/train/examples.h"

namespace sonofold {

// The same tissue as another scanner, preset or operator might have shown it, at the same size.
MaskedScan Augment(const MaskedScan& scan, const model::v1::Augmentation& how, Random& random);

}  // namespace sonofold
