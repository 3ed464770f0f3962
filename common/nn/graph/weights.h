// A graph's numbers, by name: a layer's name and one of the suffixes below.

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/random.h"
#include "common/nn/graph/graph.h"

namespace sonofold::nn {

struct Tensor {
  std::vector<int64_t> shape;
  std::vector<float> values;  // Row-major.

  bool operator==(const Tensor&) const = default;
};

using Weights = std::map<std::string, Tensor>;

// Every convolution has these.
inline constexpr const char* kKernel = ".weight";
inline constexpr const char* kBias = ".bias";
// With batch norm, its output is (sum - mean) / sqrt(variance) * gain + bias.
inline constexpr const char* kGain = ".gain";
inline constexpr const char* kMean = ".mean";
inline constexpr const char* kVariance = ".variance";
// Of a quantizable graph, after calibration: the range of each output channel on real inputs.
inline constexpr const char* kLow = ".low";
inline constexpr const char* kHigh = ".high";

enum class Start : uint8_t { kHeUniform, kLeCunUniform, kXavierNormal };

// Gives the convolution `name` a random kernel, a zero bias and an identity batch norm.
void AddRandomWeights(const std::string& name, const Conv& conv, int input_channels, Random& random,
                      Weights& weights, Start start = Start::kHeUniform);

// The same for every convolution of a graph.
absl::StatusOr<Weights> RandomWeights(const Graph& graph, Random& random,
                                      Start start = Start::kHeUniform);

// Fails, naming the tensor, unless all that a calibrated `graph` needs is there, of the right shape
// and finite. The passes and the engines rely on this.
absl::Status CheckWeights(const Graph& graph, const Weights& weights);

}  // namespace sonofold::nn
