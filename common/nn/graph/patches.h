// Vector units multiply four channels at once, and a network's input has one or two. So the int8
// engine gathers each patch of the input into the channels of one pixel, and the first convolution
// becomes 1 x 1. It computes the same.

#pragma once

#include <optional>
#include <span>

#include "common/nn/graph/graph.h"
#include "common/nn/graph/weights.h"

namespace sonofold::nn {

class Patches {
 public:
  // Rewrites a quantizable graph and its weights to read patches, unless that gains nothing.
  static std::optional<Patches> Adopt(Graph& graph, Weights& weights);

  // From the input of the graph as it was, to that of the graph as it is.
  void Gather(std::span<const uint8_t> input, uint8_t* patches) const;

 private:
  Patches(Shape input, Shape output, const Conv& conv);

  Shape input_;
  Shape output_;
  int kernel_;
  int stride_;
  int row_bytes_;  // Of a patch, rounded up to whole words. The extra bytes have weight 0.
};

}  // namespace sonofold::nn
