#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace sonofold {

// Of the two operating points. A score at or above one is called possibly malignant.
struct Thresholds {
  double high_sensitivity = 0;
  double high_specificity = 0;
};

inline constexpr std::array<std::string_view, 4> kBandNames = {"2-3", "4A", "4B", "4C-5"};

// The scores at which all but the first of those begin.
using Bands = std::array<double, 3>;

// As chances of cancer. BI-RADS allows a band 2%, 10% and 50% over all its cases. The first two
// bands begin far lower, so they keep to that even though they end above it.
inline constexpr Bands kBandChances = {0.04, 0.15, 0.5};

// What is possibly malignant is never "2-3".
inline Bands FitBands(Bands bands, const Thresholds& thresholds) {
  bands[0] = std::min(bands[0], thresholds.high_sensitivity);
  return bands;
}

inline std::string_view BandOf(const Bands& bands, double score) {
  return kBandNames[std::ranges::upper_bound(bands, score) - bands.begin()];
}

}  // namespace sonofold
