// Highway compiles this file once for each instruction set. The output is computed in tiles: a few
// neighbouring pixels by one or two blocks of channels, whose sums all stay in registers.

#include "common/nn/int8/convolution.h"

#include <algorithm>
#include <span>

#define HWY_DISABLED_TARGETS ~(HWY_AVX3 | HWY_AVX2 | HWY_SSSE3 | HWY_SSE2)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/nn/int8/convolution.cc"
#include "hwy/foreach_target.h"
// What follows is compiled anew for each.
#include "common/nn/int8/vectors-inl.h"
#include "hwy/cache_control.h"

HWY_BEFORE_NAMESPACE();
namespace sonofold::nn::HWY_NAMESPACE {
namespace {

// Pixels at even distances, in neighbouring blocks.
struct Grid {
  Grid() = default;
  Grid(const Plane& plane, uint8_t* buffer, int channel, int stride = 1)
      : first(buffer + plane.At(channel, 0, 0)),
        next_block(plane.block_bytes()),
        next_row(stride * plane.row_bytes()),
        next_pixel(stride * plane.pixel_bytes) {}

  uint8_t* At(int y, int x) const { return first + y * next_row + x * next_pixel; }

  uint8_t* first = nullptr;
  ptrdiff_t next_block = 0;
  ptrdiff_t next_row = 0;
  ptrdiff_t next_pixel = 0;
};

// `kBlocks` blocks of the output. It copies what it needs, since a store of bytes could otherwise
// change anything, for all that the compiler knows.
template <bool kVnni, bool kDepthwise, int kPixels, int kBlocks>
class Panel {
 public:
  HWY_NOINLINE static void Run(const Convolution& c, uint8_t* buffer, int block, float* logits) {
    const Panel panel(c, buffer, block * kLanes);
    const int height = c.output.shape.height;
    const int width = c.output.shape.width;
    // The next panel's weights are fetched meanwhile, as a core's cache cannot keep ten networks'.
    const ptrdiff_t bytes = kBlocks * panel.weights_a_block_;
    const int8_t* ahead = panel.weights_ + bytes;
    const int8_t* const end = ahead + std::min(bytes, std::to_address(c.weights.end()) - ahead);
    const ptrdiff_t bytes_a_tile = bytes * kPixels / height / width + 1;
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; x += kPixels) {
        for (const int8_t* stop = std::min(end, ahead + bytes_a_tile); ahead < stop;
             ahead += kCacheLine) {
          hwy::Prefetch(ahead);
        }
        Reals tile[kBlocks][kPixels];
        panel.Compute(y, x, tile);
        if (kBlocks == 1 && logits != nullptr) {
          for (int p = 0; p < kPixels; ++p) logits[y * width + x + p] = hn::GetLane(tile[0][p]);
        } else {
          panel.Store(y, x, 0, tile[0]);
          if constexpr (kBlocks == 2) panel.Store(y, x, 1, tile[1]);
        }
      }
    }
  }

 private:
  HWY_INLINE Panel(const Convolution& c, uint8_t* buffer, int channel)
      : input_(c.input, buffer, kDepthwise ? channel : 0, c.stride),
        residual_(c.residual ? Grid(*c.residual, buffer, channel) : Grid()),
        output_(c.output, buffer, channel),
        window_(c.window),
        weights_a_block_(std::ssize(window_) * kWord * kLanes),
        weights_(&c.weights[channel / kLanes * weights_a_block_]),
        start_(&c.start[channel]),
        scale_(&c.scale[channel]),
        bias_(&c.bias[channel]),
        residual_scale_(c.residual_scale) {}

  HWY_INLINE void Compute(int y, int x, Reals (&tile)[kBlocks][kPixels]) const {
    Ints sums[kBlocks][kPixels];
    for (int b = 0; b < kBlocks; ++b) {
      for (Ints& sum : sums[b]) sum = hn::Load(kInts, start_ + b * kLanes);
    }
    const uint8_t* middle = input_.At(y, x);
    const int8_t* weights = weights_;
    for (const ptrdiff_t offset : window_) {
      for (int p = 0; p < kPixels; ++p) {
        const uint8_t* at = middle + offset + p * input_.next_pixel;
        const Ints words = kDepthwise ? FourPixelsByChannel(at) : RepeatWord(at);
        for (int b = 0; b < kBlocks; ++b) {
          AddProducts<kVnni>(words, LoadWords(weights + b * weights_a_block_), sums[b][p]);
        }
      }
      weights += kWord * kLanes;
    }
    for (int b = 0; b < kBlocks; ++b) {
      for (int p = 0; p < kPixels; ++p) {
        tile[b][p] = ToReals(sums[b][p]) * hn::Load(kReals, scale_ + b * kLanes) +
                     hn::Load(kReals, bias_ + b * kLanes);
      }
    }
  }

  // What falls past the tile's or the row's end is overwritten later, or never read.
  HWY_INLINE void Store(int y, int x, int b, Reals (&pixels)[kPixels]) const {
    if (residual_.first != nullptr) {
      const uint8_t* from = residual_.At(y, x) + b * residual_.next_block;
      for (int p = 0; p < kPixels; ++p) {
        pixels[p] =
            hn::MulAdd(hn::Set(kReals, residual_scale_), LoadAsReals(from + p * kLanes), pixels[p]);
      }
    }
    uint8_t* to = output_.At(y, x) + b * output_.next_block;
    for (int p = 0; p < kPixels; p += 4) {
      StoreAsBytes(pixels[p], pixels[(p + 1) % kPixels], pixels[(p + 2) % kPixels],
                   pixels[(p + 3) % kPixels], to + p * kLanes);
    }
  }

  Grid input_;
  Grid residual_;
  Grid output_;
  std::span<const ptrdiff_t> window_;
  ptrdiff_t weights_a_block_;
  const int8_t* weights_;
  const int32_t* start_;
  const float* scale_;
  const float* bias_;
  float residual_scale_;
};

template <bool kVnni, bool kDepthwise, int kPixels>
void RunPanels(const Convolution& c, uint8_t* buffer, float* logits) {
  static_assert(kPixels <= kMaxTile);
  int block = 0;
  // Two blocks share each word that they read, if there are registers for their sums.
  if constexpr (!kDepthwise && 2 * kPixels + 6 <= kRegisters) {
    for (; block + 2 <= c.output.blocks(); block += 2) {
      Panel<kVnni, kDepthwise, kPixels, 2>::Run(c, buffer, block, logits);
    }
  }
  for (; block < c.output.blocks(); ++block) {
    Panel<kVnni, kDepthwise, kPixels, 1>::Run(c, buffer, block, logits);
  }
}

// A row is best a whole number of tiles.
template <bool kVnni, bool kDepthwise>
void ChooseTile(const Convolution& c, uint8_t* buffer, float* logits) {
  const int width = c.output.shape.width;
  if (width % 8 == 0) return RunPanels<kVnni, kDepthwise, 8>(c, buffer, logits);
  if (width % 7 == 0) return RunPanels<kVnni, kDepthwise, 7>(c, buffer, logits);
  if (width % 5 == 0) return RunPanels<kVnni, kDepthwise, 5>(c, buffer, logits);
  RunPanels<kVnni, kDepthwise, 4>(c, buffer, logits);
}

template <bool kVnni>
void Convolve(const Convolution& c, uint8_t* buffer, float* logits) {
  (c.depthwise ? ChooseTile<kVnni, true> : ChooseTile<kVnni, false>)(c, buffer, logits);
}

}  // namespace
}  // namespace sonofold::nn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonofold::nn {

std::vector<InstructionSet> InstructionSets() {
  const int64_t targets = hwy::SupportedTargets();
  std::vector<InstructionSet> sets;
  if ((targets & HWY_AVX3) != 0) {
    if (__builtin_cpu_supports("avx512vnni")) {
      sets.push_back({"AVX-512 VNNI", N_AVX3::kLanes, N_AVX3::Convolve<true>});
    }
    sets.push_back({"AVX-512", N_AVX3::kLanes, N_AVX3::Convolve<false>});
  }
  if ((targets & HWY_AVX2) != 0) {
    if (__builtin_cpu_supports("avxvnni")) {
      sets.push_back({"AVX-VNNI", N_AVX2::kLanes, N_AVX2::Convolve<true>});
    }
    sets.push_back({"AVX2", N_AVX2::kLanes, N_AVX2::Convolve<false>});
  }
  if ((targets & HWY_SSSE3) != 0) {
    sets.push_back({"SSSE3", N_SSSE3::kLanes, N_SSSE3::Convolve<false>});
  }
  sets.push_back({"SSE2", N_SSE2::kLanes, N_SSE2::Convolve<false>});
  return sets;
}

}  // namespace sonofold::nn
#endif
