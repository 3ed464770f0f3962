// Results in a form for people.

#pragma once

#include <opencv2/core/mat.hpp>
#include <span>
#include <string>

#include "common/lesion/messages/messages.h"

namespace sonofold {

// Such as "12.3 x 8.1 mm", or "at least 140 x 92 px" for one that is cut off and has no spacing.
std::string SizeText(const v1::Lesion& lesion);

// Such as "possibly benign 0.04". Empty for a lesion that was not classified.
std::string VerdictText(v1::Verdict verdict, double score);
std::string VerdictText(const v1::Lesion& lesion);

// "no lesion found" or "not assessed". Empty if lesions were found.
std::string OutcomeText(v1::Outcome outcome);

// That frame, which is in grey or BGR, with each lesion's outline, axes, size and verdict, what was
// left out, and the research notice. It is in BGR, and shrunk if a side is over 2,048 pixels. Any
// `captions` stand in place of the verdicts, one for each of the reply's lesions.
cv::Mat DrawOverlay(const cv::Mat& scan, const v1::ClassifyResponse& reply, int frame,
                    std::span<const std::string> captions = {});

// Just the `part` of the scan, with one lesion's outline and axes, and no text.
cv::Mat DrawKeyImage(const cv::Mat& scan, cv::Rect part, const v1::Lesion& lesion);

// The scan in the same way, under a map of its size that glows from 0 to 255.
cv::Mat DrawHeat(const cv::Mat& grey, const cv::Mat& heat);

}  // namespace sonofold
