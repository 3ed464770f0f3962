// Masks and geometry, to and from the API's messages.

#pragma once

#include <opencv2/core/mat.hpp>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/imaging/geometry.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold {

inline constexpr std::string_view kNotice = "Research software, not a medical device.";

using Lesions = google::protobuf::RepeatedPtrField<v1::Lesion>;

// Those that are outlined in `frame`.
Lesions LesionsIn(const Lesions& lesions, int frame);

// Marks a lesion as not assessed.
void WithholdVerdict(v1::Lesion& lesion, std::string_view reason);

// Any value but 0 is marked.
v1::Mask EncodeMask(const cv::Mat& mask);

// The same for a mask of `size` that is clear but for `patch`, whose top left is at `origin`.
v1::Mask EncodeMask(const cv::Mat& patch, cv::Point origin, cv::Size size);

// EncodeMask for a mask from outside: counts the runs against the limit before it stores any.
absl::StatusOr<v1::Mask> EncodeCallersMask(const cv::Mat& mask);

// Fails unless the size and the runs agree and are within the limits.
absl::Status CheckMask(const v1::Mask& mask);

// A 0/255 mask. Checks it before it allocates.
absl::StatusOr<cv::Mat> DecodeMask(const v1::Mask& mask);
// Fails unless it is of that size.
absl::StatusOr<cv::Mat> DecodeMask(const v1::Mask& mask, cv::Size size);

v1::Box ToMessage(cv::Rect box);
v1::Point ToMessage(SourcePoint point);
v1::Spacing ToMessage(Spacing spacing);
cv::Rect FromMessage(const v1::Box& box);
SourcePoint FromMessage(const v1::Point& point);
Spacing FromMessage(const v1::Spacing& spacing);

// A continuous 8-bit matrix as a message's bytes field.
std::string ToBytes(const cv::Mat& image);

// The way back for one channel: a view, only for reading.
absl::StatusOr<cv::Mat> ViewBytes(std::string_view field, cv::Size size);

// A message's bytes field as a network's input, which must be `size` bytes.
absl::StatusOr<std::span<const uint8_t>> NetworkBytes(std::string_view field, int size);

}  // namespace sonofold
