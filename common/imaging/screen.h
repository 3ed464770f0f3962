// The screen round a scan: a plain ground with text, scales and bars on it.

#pragma once

#include <opencv2/core/mat.hpp>
#include <vector>

namespace sonofold {

struct Ground {
  int shade = 0;
  double noise = 0;  // The deviation that a frame grabber adds. 0 for a digital picture.
};

Ground FindGround(const cv::Mat1b& grey);

// How far each pixel is from the ground's shade. What may be only its noise is 0.
cv::Mat1b ContrastWith(const Ground& ground, const cv::Mat1b& grey);

// Without the lines at its edges that are plain, in any shade. Empty if all are.
cv::Rect WithoutPlainBorder(const cv::Mat1b& grey);

// The separate patches of tissue, of any size from kMinViewSide up, each as far as its echoes go.
// Just the whole of `grey` if that is a bare scan, with no frame round it.
std::vector<cv::Rect> FindPatches(const cv::Mat1b& grey, const Ground& ground);

}  // namespace sonofold
