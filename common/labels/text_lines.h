#pragma once

#include <opencv2/core/mat.hpp>
#include <vector>

namespace sonofold::labels {

struct TextLine {
  cv::Rect box;
  cv::Mat1b picture;  // Black on white, without the tissue behind it.
  int letter_height = 0;

  // With letters of that height, and a margin.
  cv::Mat1b Enlarged(double wanted_height) const;
};

// The lines of bright text on a screen in grey or BGR, be they over black or over tissue.
std::vector<TextLine> FindTextLines(const cv::Mat& screen);

}  // namespace sonofold::labels
