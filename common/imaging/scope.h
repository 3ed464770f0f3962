// Whether a picture is something that the networks were trained to judge. They answer confidently
// whatever they are shown, so this is checked apart from them.

#pragma once

#include <opencv2/core/mat.hpp>
#include <optional>

namespace sonofold {

struct NotBMode {
  const char* reason = "";
  bool may_show_tissue = true;
};

// Why `scan`, a grey or BGR scan area, does not look like B-mode ultrasound, if it does not.
std::optional<NotBMode> WhyNotBMode(const cv::Mat& scan);

}  // namespace sonofold
