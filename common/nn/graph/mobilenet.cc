#include "common/nn/graph/mobilenet.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "common/base/status.h"

namespace sonofold::nn {
namespace {

// An inverted bottleneck: depthwise, expand, depthwise, project. A kernel of 0 omits that layer.
struct Bottleneck {
  int first_kernel;
  int expanded;
  int middle_kernel;
};
using Stage = std::array<Bottleneck, 6>;
constexpr Stage kSixteenth = {
    {{5, 192, 5}, {0, 192, 3}, {0, 192, 3}, {0, 192, 3}, {0, 192, 3}, {3, 384, 0}}};
constexpr Stage kThirtySecond = {
    {{3, 576, 3}, {5, 512, 5}, {0, 512, 5}, {0, 384, 5}, {0, 512, 3}, {0, 512, 3}}};

// Encoder layers take timm's names, so that its weights can be found.
constexpr const char* kStem = "conv_stem";
constexpr const char* kBlocks = "blocks.";

class Builder {
 public:
  Builder(Shape input, double width) : graph_{.input = input}, width_(width) {}

  // Returns the features at 1/4, 1/8, 1/16 and 1/32 of the resolution.
  std::array<Value, 4> Encoder() {
    Value x = Unit(kStem, 0, {.channels = 32, .kernel = 3, .stride = 2, .relu = true});
    x = Unit("blocks.0.0", x, {.channels = 32, .kernel = 3, .stride = 2, .relu = true});
    const Value quarter = Unit("blocks.0.1", x, {.channels = 32, .relu = true});
    x = Unit("blocks.1.0", quarter, {.channels = 96, .kernel = 3, .stride = 2, .relu = true});
    const Value eighth = Unit("blocks.1.1", x, {.channels = 64, .relu = true});
    const Value sixteenth = Bottlenecks("blocks.2.", eighth, kSixteenth, 64, 96);
    return {quarter, eighth, sixteenth,
            Bottlenecks("blocks.3.", sixteenth, kThirtySecond, 96, 128)};
  }

  // Doubles `x`, adds the skip at `merged` channels, and mixes the sum down to `mixed`.
  Value DecoderLevel(const std::string& name, Value x, Value skip, int merged, int mixed) {
    x = graph_.Add({name + ".up", x, Upsample{}});
    x = Unit(name + ".skip", skip, {.channels = merged, .residual = x, .relu = true});
    return Unit(name + ".mix", x, {.channels = mixed, .kernel = 3, .relu = true});
  }

  // A convolution with batch norm, its channels scaled by the width.
  Value Unit(const std::string& name, Value x, Conv conv) {
    conv.channels = 8 * std::max(1, static_cast<int>(std::lround(conv.channels * width_ / 8)));
    conv.batch_norm = true;
    return graph_.Add({name, x, conv});
  }

  Graph Logits(Value x) {
    graph_.Add({"logits", x, Conv{.channels = 1}});
    return graph_;
  }

 private:
  // The first bottleneck halves the resolution; the others add their input.
  Value Bottlenecks(const std::string& prefix, Value x, const Stage& stage, int in, int out) {
    for (size_t i = 0; i < stage.size(); ++i) {
      const auto [first_kernel, expanded, middle_kernel] = stage[i];
      const std::string name = absl::StrCat(prefix, i);
      const std::optional<Value> residual = i == 0 ? std::nullopt : std::optional(x);
      if (first_kernel > 0) {
        x = Unit(name + ".dw_start", x,
                 {.channels = i == 0 ? in : out, .kernel = first_kernel, .depthwise = true});
      }
      x = Unit(name + ".pw_exp", x, {.channels = expanded, .relu = true});
      if (middle_kernel > 0) {
        x = Unit(name + ".dw_mid", x,
                 {.channels = expanded,
                  .kernel = middle_kernel,
                  .stride = i == 0 ? 2 : 1,
                  .depthwise = true,
                  .relu = true});
      }
      x = Unit(name + ".pw_proj", x, {.channels = out, .residual = residual});
    }
    return x;
  }

  Graph graph_;
  double width_;
};

// Shares the red, green and blue kernels out among fewer input channels.
Tensor MergeColours(const Tensor& rgb, int64_t channels) {
  const int64_t taps = rgb.shape[2] * rgb.shape[3];
  Tensor merged{{rgb.shape[0], channels, rgb.shape[2], rgb.shape[3]},
                std::vector<float>(rgb.shape[0] * channels * taps)};
  for (int64_t i = 0; i < std::ssize(rgb.values); ++i) {
    const int64_t filter = i / (3 * taps);
    const int64_t colour = i / taps % 3;
    merged.values[(filter * channels + colour * channels / 3) * taps + i % taps] += rgb.values[i];
  }
  return merged;
}

// Our tensors' suffixes, each with timm's full name for it.
std::map<std::string, std::string> TimmNames(const std::string& layer) {
  const bool bottleneck = layer.contains("w_");
  const std::string conv = layer == kStem ? layer : layer + ".conv";
  const std::string norm = layer == kStem ? "bn1" : layer + (bottleneck ? ".bn" : ".bn1");
  return {{kKernel, conv + ".weight"},
          {kGain, norm + ".weight"},
          {kBias, norm + ".bias"},
          {kMean, norm + ".running_mean"},
          {kVariance, norm + ".running_var"}};
}

// `fine` is the decoder's channels at its two finest levels.
Graph Unet(Shape input, double width, int fine) {
  Builder builder(input, width);
  const auto [quarter, eighth, sixteenth, deepest] = builder.Encoder();
  Value x = builder.Unit("decoder.32", deepest, {.channels = 64, .kernel = 3, .relu = true});
  x = builder.DecoderLevel("decoder.16", x, sixteenth, 64, 48);
  x = builder.DecoderLevel("decoder.8", x, eighth, 48, fine);
  x = builder.DecoderLevel("decoder.4", x, quarter, fine, fine);
  return builder.Logits(x);
}

}  // namespace

Graph MobileUnet(int side, double width) { return Unet({1, side, side}, width, 16); }

Graph MobilePointNetwork(int side, double width) { return Unet({2, side, side}, width, 32); }

Graph MobileClassifier(int side, double width) {
  Builder builder({2, side, side}, width);
  const Value deepest = builder.Encoder().back();
  return builder.Logits(builder.Unit("blocks.4.0", deepest, {.channels = 960, .relu = true}));
}

Graph WithFeatureGuess(Graph graph, Random& random, Weights& weights) {
  int channels = 0;
  const auto tap = [&](std::string_view name) {
    const auto layer = std::ranges::find(graph.layers, name, &Layer::name);
    channels += std::get<Conv>(layer->op).channels;
    return static_cast<Value>(layer - graph.layers.begin()) + 1;
  };
  const Value sixteenth = tap("blocks.2.5.pw_proj");
  Value x = graph.Add({"guess.up", tap("blocks.3.5.pw_proj"), Upsample{}});
  x = graph.Add({"guess.both", x, Concat{{sixteenth}}});
  for (const auto& [name, conv] : {std::pair("guess.hidden", Conv{.channels = 512, .relu = true}),
                                   {"guess.features", Conv{.channels = kFeatureChannels}}}) {
    x = graph.Add({name, x, conv});
    AddRandomWeights(name, conv, std::exchange(channels, conv.channels), random, weights,
                     Start::kLeCunUniform);
  }
  return graph;
}

absl::Status ImportImageNet(const Graph& graph, const Weights& timm, Weights& weights) {
  for (const Layer& layer : graph.layers) {
    if (layer.name != kStem && !layer.name.starts_with(kBlocks)) continue;
    for (const auto& [suffix, name] : TimmNames(layer.name)) {
      if (!timm.contains(name)) return Invalid("no tensor ", name, " of MobileNetV4-Conv-Small");
      Tensor tensor = timm.at(name);
      if (layer.name == kStem && tensor.shape.size() == 4 && tensor.shape[1] == 3) {
        tensor = MergeColours(tensor, graph.input.channels);
      }
      Tensor& ours = weights.at(layer.name + suffix);
      if (tensor.shape != ours.shape) return Invalid("tensor ", name, " does not fit the network");
      ours = std::move(tensor);
    }
  }
  return absl::OkStatus();
}

void ImportFold(const Graph& graph, const Weights& fold, Weights& weights) {
  Weights widened = fold;
  const std::string stem = absl::StrCat(kStem, kKernel);
  const Tensor& grey = fold.at(stem);
  Tensor& both =
      widened[stem] = {weights.at(stem).shape, std::vector<float>(2 * grey.values.size())};
  const size_t taps = grey.shape[2] * grey.shape[3];
  for (size_t i = 0; i < grey.values.size(); ++i) both.values[i + i / taps * taps] = grey.values[i];

  for (const Layer& layer : graph.layers) {
    const auto kernel = widened.find(layer.name + kKernel);
    if (kernel == widened.end() || kernel->second.shape != weights.at(kernel->first).shape) {
      continue;
    }
    for (const char* suffix : {kKernel, kGain, kBias, kMean, kVariance}) {
      const std::string name = layer.name + suffix;
      if (weights.contains(name)) weights[name] = widened.at(name);
    }
  }
}

}  // namespace sonofold::nn
