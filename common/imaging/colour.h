// Colour in a BGR scan area. A tint over the whole scan means nothing, nor do thin marks such as
// calipers, or a logo in a corner.

#pragma once

#include <opencv2/core.hpp>

namespace sonofold {

inline double MarkedShare(const cv::Mat& mask) {
  return cv::countNonZero(mask) / static_cast<double>(mask.total());
}

// Like a photograph, and unlike a scan with a box of colour in it. For a thumbnail.
bool IsInManyColours(const cv::Mat& scan);

// A reduced 0/255 map of where Doppler or elastography lies over the scan.
cv::Mat FindColourFlow(const cv::Mat& scan);

// Whether `flow`, from FindColourFlow, lies over `lesion`, a box within a scan of `scan_size`.
bool ColourCovers(const cv::Mat& flow, cv::Rect lesion, cv::Size scan_size);

}  // namespace sonofold
