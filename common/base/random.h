#pragma once

#include <cmath>
#include <cstdint>
#include <random>
#include <string_view>
#include <vector>

namespace sonofold {

// A repeatable stream of random numbers. Streams with different purposes or indices are
// independent, so a resumed job can start any step's stream without replaying the earlier ones.
class Random {
 public:
  explicit Random(uint32_t seed, std::string_view purpose = "", uint32_t index = 0)
      : engine_(Seeded(seed, purpose, index)) {}

  double Uniform(double low, double high) {
    return std::uniform_real_distribution(low, high)(engine_);
  }
  // For ratios: halving is as likely as doubling.
  double LogUniform(double low, double high) {
    return std::exp(Uniform(std::log(low), std::log(high)));
  }
  double Normal(double deviation) { return deviation * std::normal_distribution()(engine_); }
  // Both ends are included.
  int Between(int low, int high) { return std::uniform_int_distribution(low, high)(engine_); }
  bool Chance(double probability) { return Uniform(0, 1) < probability; }
  std::mt19937& engine() { return engine_; }

 private:
  static std::mt19937 Seeded(uint32_t seed, std::string_view purpose, uint32_t index) {
    std::vector<uint32_t> words = {seed, index};
    words.insert(words.end(), purpose.begin(), purpose.end());
    std::seed_seq sequence(words.begin(), words.end());
    return std::mt19937(sequence);
  }

  std::mt19937 engine_;
};

}  // namespace sonofold
