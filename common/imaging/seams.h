// Where two views meet, with a gap, a line or nothing between them.

#pragma once

#include <array>
#include <opencv2/core/mat.hpp>
#include <optional>

namespace sonofold {

// Less than this, in either direction, is not taken for a view.
inline constexpr int kMinViewSide = 48;

// The two sides of the plainest straight seam that crosses all of `grey`, without any line that is
// drawn on it. Nothing if it shows one piece of tissue. `noise` is the deviation of a plain area.
std::optional<std::array<cv::Rect, 2>> SplitAtSeam(const cv::Mat1b& grey, double noise);

}  // namespace sonofold
