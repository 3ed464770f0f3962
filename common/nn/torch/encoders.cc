#include "common/nn/torch/encoders.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/addcmul.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <ATen/ops/upsample_bicubic2d.h>

#include <cmath>

#include "common/base/status.h"
#include "common/nn/torch/depthwise.h"

namespace sonofold::nn {
namespace {

const std::string kConvNextStem = "stem.0";
const std::string kDinoStem = "embeddings.patch_embeddings.projection";
const std::string kPlaces = "embeddings.position_embeddings";
const std::string kDinoLayer = "encoder.layer.";
const std::string kMarker = "marker.weight";  // The second channel's share of the stem.

constexpr double kGreyGain = 0.9;  // From standard scores to the spread of ImageNet's inputs.
// At full gain, the 196 weights that a patch has for the marker swamp the image in a few steps.
constexpr double kDinoMarkerGain = 0.02;
constexpr int64_t kHeadWidth = 64;

// The layers that both encoders are made of. Their values have the channels last.
class Layers {
 public:
  Layers(const TorchTensors& tensors, at::ScalarType precision,
         const std::optional<at::Generator>& skipping)
      : tensors_(tensors), precision_(precision), skipping_(skipping) {}

  at::Tensor Get(const std::string& name) const { return tensors_.at(name).to(precision_); }

  // How many blocks are named PREFIX0, PREFIX1 and so on. Each has the tensor `part`.
  int Count(const std::string& prefix, const char* part) const {
    int count = 0;
    while (tensors_.contains(absl::StrCat(prefix, count, part))) ++count;
    return count;
  }

  at::Tensor Stem(const at::Tensor& input, const std::string& name, double marker_gain) const {
    const at::Tensor grey = tensors_.at(name + kKernel).sum(1, /*keepdim=*/true) * kGreyGain;
    const at::Tensor kernel = at::cat({grey, tensors_.at(kMarker) * marker_gain}, 1).to(precision_);
    return at::conv2d(input, kernel, Get(name + kBias), kernel.size(2)).permute({0, 2, 3, 1});
  }

  at::Tensor Norm(const at::Tensor& x, const std::string& name) const {
    return at::layer_norm(x, x.size(-1), Get(name + kKernel), Get(name + kBias), 1e-6);
  }

  at::Tensor Linear(const at::Tensor& x, const std::string& name) const {
    return at::linear(x, Get(name + kKernel), Get(name + kBias));
  }

  at::Tensor Mlp(const at::Tensor& x, const std::string& block) const {
    return Linear(at::gelu(Linear(x, block + "mlp.fc1")), block + "mlp.fc2");
  }

  // `x` plus the scaled branch, which in training an image skips by `chance`.
  at::Tensor Add(const at::Tensor& x, const at::Tensor& branch, const std::string& scale,
                 double chance) const {
    at::Tensor gain = tensors_.at(scale);
    if (skipping_ && chance > 0) {
      std::vector<int64_t> shape(x.dim(), 1);
      shape[0] = x.size(0);
      gain = gain * ((at::rand(shape, skipping_, x.device()) >= chance) / (1 - chance));
    }
    return at::addcmul(x, branch, gain.to(precision_));
  }

 private:
  const TorchTensors& tensors_;
  at::ScalarType precision_;
  const std::optional<at::Generator>& skipping_;
};

at::Tensor ChannelsFirst(const at::Tensor& x) { return x.permute({0, 3, 1, 2}); }

at::Tensor MixPixels(const Layers& layers, const at::Tensor& x, const std::string& name) {
  const at::Tensor kernel = layers.Get(name + kKernel);
  const at::Tensor mixed =
      x.is_cpu() && x.requires_grad()
          ? Depthwise(ChannelsFirst(x), kernel, 1)
          : at::conv2d(ChannelsFirst(x), kernel, {}, 1, kernel.size(2) / 2, 1, kernel.size(0));
  return mixed.permute({0, 2, 3, 1}) + layers.Get(name + kBias);
}

std::vector<at::Tensor> ConvNext(const Layers& layers, const at::Tensor& input, int levels) {
  at::Tensor x = layers.Norm(layers.Stem(input, kConvNextStem, 1), "stem.1");
  std::vector<at::Tensor> features;
  for (int stage = 0; stage < kEncoderLevels; ++stage) {
    const std::string prefix = absl::StrCat("stages.", stage, ".");
    if (stage > 0) {
      x = at::conv2d(ChannelsFirst(layers.Norm(x, prefix + "downsample.0")),
                     layers.Get(prefix + "downsample.1.weight"),
                     layers.Get(prefix + "downsample.1.bias"), 2)
              .permute({0, 2, 3, 1});
    }
    for (int i = 0, depth = layers.Count(prefix + "blocks.", ".gamma"); i < depth; ++i) {
      const std::string block = absl::StrCat(prefix, "blocks.", i, ".");
      const at::Tensor mixed = layers.Norm(MixPixels(layers, x, block + "conv_dw"), block + "norm");
      x = layers.Add(x, layers.Mlp(mixed, block), block + "gamma", 0.05 * stage);
    }
    if (stage >= kEncoderLevels - levels) {
      features.push_back(ChannelsFirst(at::layer_norm(x, x.size(-1))));
    }
  }
  return features;
}

at::Tensor Attend(const Layers& layers, const at::Tensor& x, const std::string& block) {
  const auto heads = [&](const char* part) {
    return layers.Linear(x, block + "attention.attention." + part)
        .unflatten(-1, {-1, kHeadWidth})
        .transpose(1, 2);
  };
  const at::Tensor seen =
      at::scaled_dot_product_attention(heads("query"), heads("key"), heads("value"));
  return layers.Linear(seen.transpose(1, 2).flatten(2), block + "attention.output.dense");
}

std::vector<at::Tensor> Dino(const Layers& layers, const at::Tensor& input, int levels) {
  const at::Tensor patches = layers.Stem(input, kDinoStem, kDinoMarkerGain);
  const at::Tensor whole = layers.Get("embeddings.cls_token").expand({input.size(0), 1, -1});
  at::Tensor x = at::cat({whole, patches.flatten(1, 2)}, 1) + layers.Get(kPlaces);
  std::vector<at::Tensor> features;
  const int depth = layers.Count(kDinoLayer, ".norm1.weight");
  const int level_depth = depth / kEncoderLevels;
  for (int i = 0; i < depth; ++i) {
    const std::string block = absl::StrCat(kDinoLayer, i, ".");
    const double chance = 0.1 * i / (depth - 1);
    x = layers.Add(x, Attend(layers, layers.Norm(x, block + "norm1"), block),
                   block + "layer_scale1.lambda1", chance);
    x = layers.Add(x, layers.Mlp(layers.Norm(x, block + "norm2"), block),
                   block + "layer_scale2.lambda1", chance);
    const int left = depth - 1 - i;
    if (left % level_depth == 0 && left / level_depth < levels) {
      features.push_back(
          ChannelsFirst(layers.Norm(x.slice(1, 1), "layernorm").reshape_as(patches)));
    }
  }
  return features;
}

// The class token's place stays, and the patches' are resampled to `grid` by `grid`.
Tensor ResamplePlaces(const Tensor& published, int64_t grid) {
  const at::Tensor places = ToTorch({{kPlaces, published}}, at::kCPU).at(kPlaces);
  const int64_t side = std::lround(std::sqrt(places.size(1) - 1));
  const at::Tensor patches = at::upsample_bicubic2d(
      ChannelsFirst(places.slice(1, 1).unflatten(1, {side, side})), {grid, grid}, false);
  return FromTorch({{kPlaces, at::cat({places.slice(1, 0, 1), patches.flatten(2).mT()}, 1)}})
      .at(kPlaces);
}

}  // namespace

absl::StatusOr<Weights> StartEncoder(const Weights& published, int side) {
  const bool dino = published.contains(kPlaces);
  const auto stem = published.find((dino ? kDinoStem : kConvNextStem) + kKernel);
  if (stem == published.end() || stem->second.shape.size() != 4) {
    return Invalid("these are the tensors of neither ConvNeXt nor DINOv2");
  }
  const int64_t patch = stem->second.shape[2];
  const int64_t multiple = dino ? 4 * patch : 32;
  if (side % multiple != 0) return Invalid("this encoder's side must be a multiple of ", multiple);

  Weights weights = published;
  std::erase_if(weights, [](const auto& entry) {
    return entry.first.starts_with("head.") || entry.first.ends_with("mask_token");
  });
  const int64_t width = stem->second.shape[0];
  weights[kMarker] = {{width, 1, patch, patch}, std::vector<float>(width * patch * patch)};
  if (dino) weights[kPlaces] = ResamplePlaces(published.at(kPlaces), side / patch);
  return weights;
}

std::vector<at::Tensor> Encode(const TorchTensors& tensors, const at::Tensor& input, int levels,
                               const std::optional<at::Generator>& skipping) {
  const Layers layers(tensors, input.scalar_type(), skipping);
  return tensors.contains(kPlaces) ? Dino(layers, input, levels) : ConvNext(layers, input, levels);
}

double RateShare(const std::string& name) {
  if (name.starts_with("stem.") || name.starts_with("stages.")) return 0.25;
  // A transformer's early layers need the least change.
  const auto below = [](int layers) { return 0.08 * std::pow(0.85, std::max(layers, 0)); };
  if (name.starts_with("embeddings.")) return below(12);
  if (name.starts_with(kDinoLayer)) return below(11 - std::stoi(name.substr(kDinoLayer.size())));
  return name.starts_with("layernorm.") ? below(0) : 1;
}

}  // namespace sonofold::nn
