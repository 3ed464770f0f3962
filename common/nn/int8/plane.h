#pragma once

#include <cstddef>

#include "common/nn/graph/graph.h"

namespace sonofold::nn {

inline constexpr int kCacheLine = 64;

// A convolution computes up to so many pixels of a row at once, even where the row ends sooner.
inline constexpr int kMaxTile = 8;

template <typename T>
constexpr T DivideUp(T count, int divisor) {
  return (count + divisor - 1) / divisor;
}

// Where one value lies in a run's buffer. Its channels are split into blocks, each a picture of its
// own, inside a border as wide as its readers' padding. So no convolution tests for an edge.
struct Plane {
  Shape shape;
  int pixel_bytes = 0;  // The channels in a block.
  int border = 0;
  ptrdiff_t start = 0;

  int blocks() const { return DivideUp(shape.channels, pixel_bytes); }
  ptrdiff_t row_bytes() const { return ptrdiff_t{pixel_bytes} * (shape.width + 2 * border); }
  ptrdiff_t block_bytes() const {
    const ptrdiff_t picture = row_bytes() * (shape.height + 2 * border);
    return DivideUp(picture + kMaxTile * pixel_bytes, kCacheLine) * kCacheLine;
  }
  ptrdiff_t bytes() const { return blocks() * block_bytes(); }

  ptrdiff_t At(int channel, int y, int x) const {
    return start + channel / pixel_bytes * block_bytes() + (y + border) * row_bytes() +
           (x + border) * pixel_bytes + channel % pixel_bytes;
  }
};

}  // namespace sonofold::nn
