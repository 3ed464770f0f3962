// Whether a picture is something that the networks were trained to judge. They answer confidently
// whatever they are shown, so this is checked apart from them.

#pragma once

#include <opencv2/core/mat.hpp>
#include <optional>
#include <string>

namespace sonofold {

// Why `scan`, a grey or BGR scan area, does not look like B-mode ultrasound, if it does not.
std::optional<std::string> WhyNotBMode(const cv::Mat& scan);

// A reduced 0/255 map of where Doppler or elastography colours a BGR scan area. A tint over the
// whole scan does not count, nor do thin marks such as calipers.
cv::Mat FindColourFlow(const cv::Mat& scan);

// Whether `flow`, from FindColourFlow, lies over `lesion`, a box within a scan of `scan_size`.
bool ColourCovers(const cv::Mat& flow, cv::Rect lesion, cv::Size scan_size);

}  // namespace sonofold
