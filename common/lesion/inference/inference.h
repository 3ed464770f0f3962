// What the networks' logits mean.

#pragma once

#include <cstdint>
#include <memory>
#include <opencv2/core/mat.hpp>
#include <span>
#include <vector>

#include "common/base/parallel.h"
#include "common/nn/graph/network.h"

namespace sonofold {

using Networks = std::vector<std::unique_ptr<nn::Network>>;

// One fold's opinion: a 0/255 mask of the size of its square input.
cv::Mat MarkLesions(const nn::Network& fold, std::span<const uint8_t> input);

// The same, as fold `index` gives it. With `mirror_odd_folds`, those look at the mirror image.
cv::Mat MarkLesions(const nn::Network& fold, std::span<const uint8_t> input, int index,
                    bool mirror_odd_folds);

// The point networks' joint opinion of a look: a square of `side`, from 0 for "clear" to 255 for
// "the lesion at the point".
cv::Mat LesionChances(const Networks& members, std::span<const uint8_t> input, int side);

// One classifier's opinion of a crop, before calibration.
double MalignancyLogit(const nn::Network& classifier, std::span<const uint8_t> crop);

// How much each pixel of a crop's scan sways the classifiers: a square of `side`, 255 at the most.
// Their engine must give gradients.
cv::Mat Saliency(const Networks& classifiers, std::span<const uint8_t> crop, int side,
                 const ForEach& for_each = InTurn);

// Turns a logit into a score from 0 to 1.
struct Calibration {
  double slope = 1;
  double intercept = 0;

  double Score(double logit) const;
};

// The bytes of a continuous 8-bit matrix.
inline std::span<const uint8_t> BytesOf(const cv::Mat& image) {
  return {image.data, image.total() * image.elemSize()};
}

}  // namespace sonofold
