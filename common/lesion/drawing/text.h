#pragma once

#include <opencv2/core/mat.hpp>
#include <string_view>

namespace sonofold {

struct TextLine {
  cv::Mat1b ink;  // How much of each pixel is covered.
  int baseline;   // Its row.
};

// UTF-8 in DejaVu Sans, of `size` pixels to the em. OpenCV's putText is not used, since it first
// spends 20 ms or more of each thread on inflating its own fonts.
TextLine SetText(std::string_view text, int size);

}  // namespace sonofold
