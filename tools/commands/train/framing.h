// Other frames round the same tissue: wider, clear of lesions, fan-shaped, or beside another scan.

#pragma once

#include "common/base/random.h"
#include "tools/support/dataset/truth.h"

namespace sonofold {

// A normal scan of the same size, from the tissue beside the lesions. `scan` itself if there is too
// little of that.
MaskedScan WithoutLesions(const MaskedScan& scan);

// Up to twice as wide as it is deep, with mirrored tissue at its sides.
MaskedScan Widen(const MaskedScan& scan, Random& random);

// Blacks out the corners that a trapezoid or convex probe does not see.
void CutToFan(MaskedScan& scan, Random& random);

// At the left one's height, with a narrow gap or none.
MaskedScan SideBySide(const MaskedScan& left, const MaskedScan& right, Random& random);

}  // namespace sonofold
