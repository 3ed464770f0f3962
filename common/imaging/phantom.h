#pragma once

#include <cstdint>
#include <opencv2/core/mat.hpp>

namespace sonofold {

// A simulated scan, for the demo, warm-up and tests. It shows no patient, and says so.
struct Phantom {
  cv::Mat image;  // 8-bit grey.
  cv::Mat mask;   // 255 in the mass.
};

struct PhantomOptions {
  uint32_t seed = 1;  // Of the speckle, and of the mass's place and size.
  cv::Size size = {512, 400};
  bool irregular = false;  // A lobed mass that casts a shadow, instead of a smooth oval.
};

Phantom DrawPhantom(const PhantomOptions& options = {});

}  // namespace sonofold
