// What is particular to each kind of result object. MakeObject adds what they share.

#pragma once

#include <opencv2/core/mat.hpp>

#include "common/results/origin.h"

namespace sonofold::results {

// `overlay` is in BGR, and shows that frame of the source.
absl::Status WriteCapture(const cv::Mat& overlay, int frame, const Origin& origin,
                          DcmDataset& object);

absl::Status WriteReport(const Origin& origin, DcmDataset& object);

absl::Status WriteSegmentation(const Origin& origin, DcmDataset& object);

}  // namespace sonofold::results
