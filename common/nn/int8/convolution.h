// One quantized convolution, laid out for the processor's vector units.

#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/nn/int8/plane.h"
#include "hwy/aligned_allocator.h"

namespace sonofold::nn {

// Each lane of a vector holds one output channel's sum, and takes in a word of bytes at a time.
inline constexpr int kWord = 4;

struct Convolution {
  Plane input;
  Plane output;
  std::optional<Plane> residual;
  int stride = 1;
  bool depthwise = false;

  // Where each of the window's words starts, from its middle. A dense kernel's words are four
  // bytes in a row, and a depthwise one's are one channel of four pixels.
  std::vector<ptrdiff_t> window;
  // A word for each block of the output, word of the window, and lane. 0 beyond the kernel.
  hwy::AlignedVector<int8_t> weights;

  // As in QuantizedConv, for whole blocks of channels.
  hwy::AlignedVector<int32_t> start;
  hwy::AlignedVector<float> scale;
  hwy::AlignedVector<float> bias;
  float residual_scale = 0;
  std::optional<uint8_t> padding;  // If the window has more than one pixel.
};

// The same code, compiled for one instruction set. From AVX2 on, all give the same result to the
// bit; older ones cannot fuse the residual's product with its sum.
struct InstructionSet {
  const char* name;
  int lanes;
  // Writes the output's plane of `buffer`, or else the first channel to `logits` if that is given.
  // The input's border must hold the padding, and `logits` needs room for a tile more.
  void (*convolve)(const Convolution& convolution, uint8_t* buffer, float* logits);
};

// Those that this processor has. The first is the fastest.
std::vector<InstructionSet> InstructionSets();

}  // namespace sonofold::nn
