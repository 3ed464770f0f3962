// Finding the tissue in a picture of a scanner's screen.

#pragma once

#include <opencv2/core/mat.hpp>
#include <vector>

namespace sonofold {

// The views of tissue in `grey`, from left to right: the picture without its plain border, of any
// shade, and without the text and scales that lie in a frame round the scan. There is always one;
// if nothing stands out, it is the whole picture.
std::vector<cv::Rect> FindScanAreas(const cv::Mat& grey);

}  // namespace sonofold
