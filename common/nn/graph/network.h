#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "common/nn/graph/graph.h"
#include "common/nn/graph/weights.h"

namespace sonofold::nn {

// A graph and its weights, ready to run on some engine. Thread-safe. A run uses the calling thread
// alone: speed comes from whole networks side by side.
class Network {
 public:
  virtual ~Network() = default;

  // `input` holds exactly the graph's input shape, channels last. Returns the logits, row by row.
  virtual std::vector<float> Run(std::span<const uint8_t> input) const = 0;

  // The gradient of the mean logit at each of the input's values. Empty from an engine that cannot.
  virtual std::vector<float> Gradient(std::span<const uint8_t> /*input*/) const { return {}; }
};

// An engine. The weights must have passed CheckWeights. Throws what its library throws.
using Engine = std::unique_ptr<Network> (*)(const Graph& graph, Weights weights);

}  // namespace sonofold::nn
