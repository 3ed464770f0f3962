// Encoders with the published ones' tensors, but few channels and weights from a formula.

#pragma once

#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/nn/graph/weights.h"

namespace sonofold {

class TinyEncoder {
 public:
  static nn::Weights ConvNext() {
    constexpr int64_t kWidth = 8;
    TinyEncoder made;
    made.AddLayer("stem.0", {kWidth, 3, 4, 4});
    made.AddLayer("stem.1", {kWidth});
    for (int i = 0; i < 4; ++i) {
      const std::string stage = absl::StrCat("stages.", i, ".");
      if (i > 0) {
        made.AddLayer(stage + "downsample.0", {kWidth});
        made.AddLayer(stage + "downsample.1", {kWidth, kWidth, 2, 2});
      }
      made.Add(stage + "blocks.0.gamma", {kWidth});
      made.AddLayer(stage + "blocks.0.conv_dw", {kWidth, 1, 7, 7});
      made.AddLayer(stage + "blocks.0.norm", {kWidth});
      made.AddLayer(stage + "blocks.0.mlp.fc1", {4 * kWidth, kWidth});
      made.AddLayer(stage + "blocks.0.mlp.fc2", {kWidth, 4 * kWidth});
    }
    return made.weights_;
  }

  static nn::Weights Dino() {
    constexpr int64_t kWidth = 128;
    TinyEncoder made;
    made.Add("embeddings.cls_token", {1, 1, kWidth});
    made.Add("embeddings.position_embeddings", {1, 10, kWidth});
    made.AddLayer("embeddings.patch_embeddings.projection", {kWidth, 3, 14, 14});
    made.AddLayer("layernorm", {kWidth});
    for (int i = 0; i < 4; ++i) {
      const std::string layer = absl::StrCat("encoder.layer.", i, ".");
      for (const char* half : {"1", "2"}) {
        made.AddLayer(layer + "norm" + half, {kWidth});
        made.Add(layer + "layer_scale" + half + ".lambda1", {kWidth});
      }
      for (const char* part :
           {"attention.attention.query", "attention.attention.key", "attention.attention.value",
            "attention.output.dense", "mlp.fc1", "mlp.fc2"}) {
        made.AddLayer(layer + part, {kWidth, kWidth});
      }
    }
    return made.weights_;
  }

 private:
  void Add(const std::string& name, const std::vector<int64_t>& shape) {
    const int phase = std::accumulate(name.begin(), name.end(), 0);
    const double middle = shape.size() == 1 && !name.ends_with("bias") ? 1 : 0;
    nn::Tensor& tensor = weights_[name] = {shape};
    tensor.values.resize(std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies()));
    for (double i = 0; float& value : tensor.values) {
      value = static_cast<float>(middle + 0.2 * std::sin(0.7 * i * i + phase));
      ++i;
    }
  }

  void AddLayer(const std::string& name, const std::vector<int64_t>& shape) {
    Add(name + ".weight", shape);
    Add(name + ".bias", {shape[0]});
  }

  nn::Weights weights_;
};

}  // namespace sonofold
