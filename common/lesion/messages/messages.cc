#include "common/lesion/messages/messages.h"

#include <algorithm>
#include <numeric>

#include "common/base/status.h"
#include "common/imaging/codec.h"
#include "common/imaging/limits.h"
#include "common/lesion/geometry/region.h"

namespace sonofold {
namespace {

absl::Status CheckRunCount(int runs) {
  if (runs <= kMaxMaskRuns) return absl::OkStatus();
  return Invalid("the mask has ", runs, " runs, over the limit of ", kMaxMaskRuns);
}

}  // namespace

Lesions LesionsIn(const Lesions& lesions, int frame) {
  Lesions found;
  for (const v1::Lesion& lesion : lesions) {
    if (lesion.frame() == frame) *found.Add() = lesion;
  }
  return found;
}

void WithholdVerdict(v1::Lesion& lesion, std::string_view reason) {
  lesion.clear_malignancy_score();
  lesion.clear_descriptors();
  lesion.set_verdict(v1::VERDICT_NOT_ASSESSED);
  lesion.set_reason(reason);
}

v1::Mask EncodeMask(const cv::Mat& mask) {
  const cv::Rect marked = MarkedBox(mask);
  return EncodeMask(marked.empty() ? cv::Mat() : mask(marked), marked.tl(), mask.size());
}

v1::Mask EncodeMask(const cv::Mat& patch, cv::Point origin, cv::Size size) {
  v1::Mask coded;
  coded.set_width(size.width);
  coded.set_height(size.height);
  auto& runs = *coded.mutable_runs();
  int64_t covered = 0;
  for (int y = 0; y < patch.rows; ++y) {
    const std::span row(patch.ptr<uint8_t>(y), patch.cols);
    for (auto end = row.begin();;) {
      const auto begin = std::find_if(end, row.end(), std::identity());
      if (begin == row.end()) break;
      end = std::find(begin, row.end(), 0);
      const int64_t start = int64_t{origin.y + y} * size.width + origin.x + (begin - row.begin());
      if (start > covered || runs.empty()) {  // Else it carries on from the row above.
        runs.Add(start - covered);
        runs.Add(0);
      }
      *runs.rbegin() += end - begin;
      covered = start + (end - begin);
    }
  }
  if (covered < size.area()) runs.Add(size.area() - covered);
  return coded;
}

absl::StatusOr<v1::Mask> EncodeCallersMask(const cv::Mat& mask) {
  int runs = 1;
  bool marked = false;
  for (const uint8_t pixel : std::span(mask.data, mask.total())) {
    runs += static_cast<int>(std::exchange(marked, pixel != 0) != (pixel != 0));
  }
  RETURN_IF_ERROR(CheckRunCount(runs));
  return EncodeMask(mask);
}

absl::Status CheckMask(const v1::Mask& mask) {
  if (std::min(mask.width(), mask.height()) < 1 ||
      std::max(mask.width(), mask.height()) > kMaxImageSide) {
    return Invalid("the mask is ", mask.width(), " x ", mask.height(),
                   " pixels; a side must be 1 to ", kMaxImageSide);
  }
  RETURN_IF_ERROR(CheckRunCount(mask.runs_size()));
  const int64_t total = std::accumulate(mask.runs().begin(), mask.runs().end(), int64_t{0});
  if (total != int64_t{mask.width()} * mask.height()) {
    return Invalid("the mask's runs add up to ", total, ", not ", mask.width(), " x ",
                   mask.height());
  }
  return absl::OkStatus();
}

absl::StatusOr<cv::Mat> DecodeMask(const v1::Mask& mask) {
  RETURN_IF_ERROR(CheckMask(mask));
  cv::Mat pixels(mask.height(), mask.width(), CV_8U);
  uint8_t* next = pixels.data;
  for (int i = 0; i < mask.runs_size(); ++i) {
    next = std::fill_n(next, mask.runs(i), static_cast<uint8_t>(i % 2 * 255));
  }
  return pixels;
}

absl::StatusOr<cv::Mat> DecodeMask(const v1::Mask& mask, cv::Size size) {
  RETURN_IF_ERROR(CheckMaskSize({mask.width(), mask.height()}, size));
  return DecodeMask(mask);
}

v1::Box ToMessage(cv::Rect box) {
  v1::Box message;
  message.set_x(box.x);
  message.set_y(box.y);
  message.set_width(box.width);
  message.set_height(box.height);
  return message;
}

v1::Point ToMessage(SourcePoint point) {
  v1::Point message;
  message.set_x(point.x);
  message.set_y(point.y);
  return message;
}

v1::Spacing ToMessage(Spacing spacing) {
  v1::Spacing message;
  message.set_x_mm(spacing.x);
  message.set_y_mm(spacing.y);
  return message;
}

Spacing FromMessage(const v1::Spacing& spacing) { return {spacing.x_mm(), spacing.y_mm()}; }

cv::Rect FromMessage(const v1::Box& box) { return {box.x(), box.y(), box.width(), box.height()}; }

SourcePoint FromMessage(const v1::Point& point) { return {point.x(), point.y()}; }

std::string ToBytes(const cv::Mat& image) {
  return {image.ptr<char>(), image.total() * image.elemSize()};
}

absl::StatusOr<cv::Mat> ViewBytes(std::string_view field, cv::Size size) {
  if (std::ssize(field) != size.area()) return absl::InternalError("a service sent no pixels");
  return cv::Mat(size, CV_8U, const_cast<char*>(field.data()));
}

absl::StatusOr<std::span<const uint8_t>> NetworkBytes(std::string_view field, int size) {
  if (std::ssize(field) != size) {
    return Invalid("the network's input is ", field.size(), " bytes, not ", size);
  }
  return std::span(reinterpret_cast<const uint8_t*>(field.data()), field.size());
}

}  // namespace sonofold
