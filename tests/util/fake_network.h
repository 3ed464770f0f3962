#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "common/lesion/inference/inference.h"

namespace sonofold {

// One network, which ignores its input.
inline Networks FakeNetwork(std::function<std::vector<float>()> logits) {
  class Fake final : public nn::Network {
   public:
    explicit Fake(std::function<std::vector<float>()> logits) : logits_(std::move(logits)) {}
    std::vector<float> Run(std::span<const uint8_t>) const override { return logits_(); }

   private:
    std::function<std::vector<float>()> logits_;
  };
  Networks networks;
  networks.push_back(std::make_unique<Fake>(std::move(logits)));
  return networks;
}

}  // namespace sonofold
