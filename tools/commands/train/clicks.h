// What the point network learns from: a look at an example, and what it should outline there.

#pragma once

#include <opencv2/core/mat.hpp>

#include "common/base/random.h"
#include "common/lesion/inference/look.h"
#include "sonofold/model/v1/recipe.pb.h"
#include "tools/commands/train/examples.h"

namespace sonofold {

struct PointSample {
  MaskedScan scan;  // Its mask holds the lesion at the look's point alone, or nothing.
  Look look;
};

// A wide or close look: mostly at a lesion if the scan has one, else at clear tissue.
PointSample DrawPointSample(const Lens& lens, const MaskedScan& scan,
                            const model::v1::Augmentation& how, Random& random);

}  // namespace sonofold
