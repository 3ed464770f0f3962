// PALETTE COLOR: each stored value is an index into three tables (PS3.3 C.7.6.3.1.5 and C.7.9.2).

#pragma once

#include <cstdint>
#include <opencv2/core/mat.hpp>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "common/dicom/header.h"

namespace sonofold::dicom {

// 8-bit BGR, from one channel of 8 or 16 bits.
absl::StatusOr<cv::Mat> ApplyPalette(const Header& header, const cv::Mat& indices);

// The first `length` entries of a segmented table, whose words are of `bits`, 8 or 16.
absl::StatusOr<std::vector<uint16_t>> ExpandSegments(std::span<const uint16_t> words, size_t length,
                                                     int bits);

}  // namespace sonofold::dicom
