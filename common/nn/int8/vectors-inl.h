// What a convolution asks of the vector units. The guard lets Highway include this once for each
// instruction set.

#if defined(SONOFOLD_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SONOFOLD_VECTORS_INL_H
#undef SONOFOLD_VECTORS_INL_H
#else
#define SONOFOLD_VECTORS_INL_H
#endif

#include <array>
#include <cstring>

#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace sonofold::nn::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<uint8_t> kBytes;
constexpr hn::ScalableTag<int16_t> kHalves;
constexpr hn::ScalableTag<int32_t> kInts;
constexpr hn::ScalableTag<float> kReals;
using Ints = hn::Vec<decltype(kInts)>;
using Reals = hn::Vec<decltype(kReals)>;

constexpr int kLanes = hn::MaxLanes(kInts);
constexpr int kRegisters = kLanes == 16 ? 32 : 16;

// The places from which a table of `kColumns` columns is read out column by column, again and
// again.
template <typename T, int kCells, int kColumns>
constexpr auto kByColumn = [] {
  constexpr int kRows = kCells / kColumns;
  std::array<T, sizeof(Ints) / sizeof(T)> places{};
  for (int i = 0; i < std::ssize(places); ++i) {
    places[i] = i % kRows * kColumns + i % kCells / kRows;
  }
  return places;
}();

template <int kColumns>
HWY_INLINE Ints WordsByColumn(Ints words) {
  return hn::TableLookupLanes(
      words, hn::SetTableIndices(kInts, kByColumn<int32_t, kLanes, kColumns>.data()));
}

HWY_INLINE Ints LoadWords(const void* from) {
  return hn::BitCast(kInts, hn::LoadU(kBytes, static_cast<const uint8_t*>(from)));
}

HWY_INLINE Ints RepeatWord(const uint8_t* from) {
  int32_t word = 0;
  std::memcpy(&word, from, sizeof(word));
  return hn::Set(kInts, word);
}

// From four pixels of a block, a word for each channel.
HWY_INLINE Ints FourPixelsByChannel(const uint8_t* from) {
  return hn::TableLookupBytes(WordsByColumn<kLanes / 4>(LoadWords(from)),
                              LoadWords(kByColumn<uint8_t, 16, 4>.data()));
}

HWY_INLINE Reals ToReals(Ints ints) { return hn::ConvertTo(kReals, ints); }

HWY_INLINE Reals LoadAsReals(const uint8_t* from) {
  return ToReals(hn::PromoteTo(kInts, hn::LoadU(hn::Rebind<uint8_t, decltype(kInts)>(), from)));
}

// Adds to each lane the products of its four unsigned bytes and four signed weights. VNNI is named
// outright, since Highway uses it on only some of the processors that have it.
template <bool kVnni>
HWY_INLINE void AddProducts(Ints bytes, Ints weights, Ints& sums) {
  if constexpr (kVnni && kLanes == 16) {  // NOLINT(bugprone-branch-clone): the encodings differ.
    asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(bytes.raw), "v"(weights.raw));
  } else if constexpr (kVnni) {
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums.raw) : "x"(bytes.raw), "x"(weights.raw));
  } else {
    const auto pairs = hn::SatWidenMulPairwiseAdd(kHalves, hn::BitCast(kBytes, bytes),
                                                  hn::BitCast(hn::ScalableTag<int8_t>(), weights));
    sums += hn::WidenMulPairwiseAdd(kInts, pairs, hn::Set(kHalves, 1));
    asm("" : "+v"(sums.raw));  // Or GCC keeps a second copy of each sum.
  }
}

// Rounds four vectors, and clamps them to one vector of bytes.
HWY_INLINE void StoreAsBytes(Reals a, Reals b, Reals c, Reals d, uint8_t* to) {
  const auto ab = hn::ReorderDemote2To(kHalves, hn::NearestIntInRange(kInts, a),
                                       hn::NearestIntInRange(kInts, b));
  const auto cd = hn::ReorderDemote2To(kHalves, hn::NearestIntInRange(kInts, c),
                                       hn::NearestIntInRange(kInts, d));
  // x86 packs each 16 bytes on their own, which leaves a word of a, b, c and d in turn.
  const Ints mixed = hn::BitCast(kInts, hn::ReorderDemote2To(kBytes, ab, cd));
  hn::StoreU(hn::BitCast(kBytes, WordsByColumn<4>(mixed)), kBytes, to);
}

}  // namespace sonofold::nn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
