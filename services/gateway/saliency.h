#pragma once

#include "services/gateway/analysis.h"

namespace sonofold {

// Adds the two saliency pictures to the reply. `crops` are those of its scored lesions, in order.
Future<bool> AddSaliency(const Services& services, const Call& call,
                         const internal::v1::PreprocessResponse& image,
                         const internal::v1::ScoreRequest& crops, v1::ClassifyResponse& reply);

}  // namespace sonofold
