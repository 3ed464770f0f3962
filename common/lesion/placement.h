#pragma once

#include <opencv2/core/types.hpp>

#include "sonofold/internal/v1/internal.pb.h"

namespace sonofold {

// Of the source image.
inline cv::Size ImageSize(const internal::v1::Placement& placement) {
  return {placement.width(), placement.height()};
}

}  // namespace sonofold
