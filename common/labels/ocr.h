// Tesseract, as lib/libsonofold_ocr.so offers it.

#pragma once

#include <opencv2/core/mat.hpp>
#include <string>
#include <vector>

namespace sonofold::labels {

// Reads one line, black on white. False if `data_folder` has no English model. Thread-safe.
extern "C" bool SonofoldReadLine(const char* data_folder, const cv::Mat& line,
                                 std::vector<std::string>& words);

}  // namespace sonofold::labels
