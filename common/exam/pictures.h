#pragma once

#include <opencv2/core/mat.hpp>

#include "common/base/status.h"
#include "common/imaging/codec.h"
#include "common/imaging/image_header.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold::exam {

// That frame in grey or BGR. Fails unless the record holds it.
inline absl::StatusOr<cv::Mat> PictureOf(const v1::ExamImage& image, int frame) {
  const auto found = image.record().pictures().find(frame);
  if (found == image.record().pictures().end()) {
    return Invalid("images: a record lacks the picture of a frame that shows a finding");
  }
  const v1::Mask& mask = image.record().result().mask();
  ASSIGN_OR_RETURN(const ImageHeader header, ReadImageHeader(found->second));
  if (header.size != cv::Size(mask.width(), mask.height())) {
    return Invalid("images: a record's picture is not of its image's size");
  }
  return DecodeImage(found->second);
}

}  // namespace sonofold::exam
