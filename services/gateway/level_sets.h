#pragma once

#include "services/gateway/analysis.h"

namespace sonofold {

// Grows the part of the question's point or mask that lies in `area`. In source pixels.
Future<v1::Mask> GrowLevelSet(const Services& services, const Call& call, const Question& question,
                              const internal::v1::PreprocessResponse& image, ScanArea area);

}  // namespace sonofold
