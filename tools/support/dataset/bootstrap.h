// Confidence intervals. A patient's images resemble each other, so whole patients are resampled.

#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/random.h"

namespace sonofold {

struct Interval {
  double low = 0;
  double high = 0;
};

template <typename Sample>
using ByPatient = std::map<std::string, std::vector<Sample>>;

// The 95% percentile interval of `statistic`, which takes a vector of samples and gives an optional
// number. Nothing if it never gives one. The same data always get the same interval.
template <typename Sample, typename Statistic>
std::optional<Interval> Bootstrap(const ByPatient<Sample>& patients, const Statistic& statistic) {
  constexpr int kRounds = 1000;
  std::vector<const std::vector<Sample>*> pool;
  for (const auto& [patient, samples] : patients) pool.push_back(&samples);
  Random random(1, "bootstrap");
  std::vector<double> values;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<Sample> drawn;
    for (size_t i = 0; i < pool.size(); ++i) {
      const std::vector<Sample>& one = *pool[random.Between(0, static_cast<int>(pool.size()) - 1)];
      drawn.append_range(one);
    }
    if (const std::optional<double> value = statistic(drawn)) values.push_back(*value);
  }
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  if (const double rate = values[0]; rate == values.back() && (rate == 0 || rate == 1)) {
    // Resampling cannot vary a rate of all or none, so that gets the exact binomial interval.
    const auto count =
        std::ranges::count_if(pool, [&](const auto* one) { return statistic(*one).has_value(); });
    if (count == 0) return std::nullopt;
    const double bound = std::pow(0.025, 1.0 / static_cast<double>(count));
    return rate == 1 ? Interval{bound, 1} : Interval{0, 1 - bound};
  }
  return Interval{values[values.size() / 40], values[values.size() - 1 - values.size() / 40]};
}

}  // namespace sonofold
