// The int8 engine against LibTorch in fp32.

#include <cmath>
#include <numeric>
#include <opencv2/imgproc.hpp>

#include "absl/time/clock.h"
#include "common/base/files.h"
#include "common/base/parallel.h"
#include "common/bundle/bundle.h"
#include "common/imaging/network_input.h"
#include "common/imaging/phantom.h"
#include "common/lesion/inference/crop.h"
#include "common/lesion/inference/inference.h"
#include "common/nn/graph/batcher.h"
#include "common/nn/graph/mobilenet.h"
#include "common/nn/graph/passes.h"
#include "common/nn/int8/int8_network.h"
#include "common/nn/torch/half_network.h"
#include "common/nn/torch/torch_network.h"
#include "tests/util/testing.h"

namespace sonofold::nn {
namespace {

std::vector<uint8_t> RandomInput(const Graph& graph, Random& random) {
  std::vector<uint8_t> input(graph.input.size());
  for (uint8_t& byte : input) byte = random.Between(64, 192);
  return input;
}

// With biases and batch norms that do something.
Weights LivelyWeights(const Graph& graph, Random& random) {
  Weights weights = RandomWeights(graph, random).value();
  for (auto& [name, tensor] : weights) {
    if (name.ends_with(kKernel)) continue;
    for (float& value : tensor.values) value += static_cast<float>(random.Uniform(-0.3, 0.3));
  }
  return weights;
}

// The size of the error, as a share of the size of `expected`.
double RelativeError(const std::vector<float>& actual, const std::vector<float>& expected) {
  EXPECT_EQ(actual.size(), expected.size());
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(actual.at(i) - expected[i], 2);
    size += std::pow(expected[i], 2);
  }
  return std::sqrt(error / size);
}

// The worst of all the instruction sets.
double Int8Error(const Graph& graph, Weights weights, const std::vector<uint8_t>& input) {
  Calibrate(graph, input, weights);
  EXPECT_THAT(CheckWeights(graph, weights), IsOk());
  const std::vector<float> expected = MakeTorchNetwork(graph, weights)->Run(input);
  double worst = 0;
  for (const InstructionSet& set : InstructionSets()) {
    const double error =
        RelativeError(MakeInt8NetworkOn(set, graph, weights)->Run(input), expected);
    EXPECT_TRUE(std::isfinite(error)) << set.name;
    worst = std::max(worst, error);
  }
  return worst;
}

struct LayerKind {
  std::string name;
  Op op;
};

class EachLayerKind : public testing::TestWithParam<LayerKind> {};

TEST_P(EachLayerKind, AgreesWithTheReference) {
  Random random(1);
  // Without a ReLU before it, the layer reads bytes whose zero is not 0.
  for (const bool after_relu : {false, true}) {
    for (const int side : {5, 14}) {
      const Graph graph{{2, side, side},
                        {{"before", 0, Conv{.channels = 24, .kernel = 3, .relu = after_relu}},
                         {"layer", 1, GetParam().op},
                         {"logits", 2, Conv{.channels = 1}}}};
      EXPECT_LT(Int8Error(graph, LivelyWeights(graph, random), RandomInput(graph, random)), 0.04)
          << "side " << side << (after_relu ? ", after ReLU" : "");
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    Engines, EachLayerKind,
    testing::ValuesIn(std::vector<LayerKind>{
        {"Pointwise", Conv{.channels = 40}},
        {"Dense", Conv{.channels = 16, .kernel = 3, .relu = true}},
        {"Strided", Conv{.channels = 16, .kernel = 3, .stride = 2}},
        {"BatchNorm", Conv{.channels = 16, .batch_norm = true, .relu = true}},
        {"Depthwise", Conv{.channels = 24, .kernel = 3, .depthwise = true}},
        {"WideDepthwise", Conv{.channels = 24, .kernel = 5, .stride = 2, .depthwise = true}},
        {"Residual", Conv{.channels = 24, .batch_norm = true, .residual = 1}},
        {"ResidualRelu", Conv{.channels = 24, .kernel = 3, .residual = 1, .relu = true}},
        {"Upsample", Upsample{}}}),
    [](const auto& kind) { return kind.param.name; });

TEST(Engines, TheLargestSumsDoNotSaturate) {
  const Graph graph{{64, 6, 6}, {{"logits", 0, Conv{.channels = 1, .kernel = 3}}}};
  for (const float weight : {1.0F, -1.0F}) {
    Random random(2);
    Weights weights = RandomWeights(graph, random).value();
    std::ranges::fill(weights.at("logits.weight").values, weight);
    EXPECT_LT(Int8Error(graph, weights, std::vector<uint8_t>(graph.input.size(), 255)), 1e-5);
  }
}

TEST(Engines, FoldingAndEqualizingChangeNothing) {
  Random random(3);
  Graph graph = MobileUnet(64, 0.25);
  Weights weights = LivelyWeights(graph, random);
  const std::vector<uint8_t> input = RandomInput(graph, random);
  const std::vector<float> before = MakeTorchNetwork(graph, weights)->Run(input);
  Calibrate(graph, input, weights);
  FoldBatchNorms(graph, weights);
  const Tensor folded = weights.at("conv_stem.weight");
  EqualizeChannels(graph, weights);
  EXPECT_NE(weights.at("conv_stem.weight"), folded);
  EXPECT_FALSE(weights.contains("conv_stem.gain"));
  EXPECT_LT(RelativeError(MakeTorchNetwork(graph, weights)->Run(input), before), 1e-4);
}

// Any sizes, so that tiles, blocks and words end anywhere.
Graph RandomGraph(Random& random) {
  Graph graph{{random.Between(1, 5), random.Between(1, 19), random.Between(1, 19)}};
  Value x = 0;
  int channels = graph.input.channels;
  for (int i = 0; i < 4; ++i) {
    const std::string name = absl::StrCat("layer", i);
    Conv conv{.channels = random.Between(1, 70),
              .kernel = 2 * random.Between(0, 3) + 1,
              .stride = random.Between(1, 3),
              .relu = random.Between(0, 1) == 1};
    if (x > 0 && random.Between(0, 2) == 0) conv.depthwise = true;
    if (x > 0 && conv.stride == 1 && random.Between(0, 1) == 0) conv.residual = x;
    if (conv.depthwise || conv.residual) conv.channels = channels;
    channels = conv.channels;
    x = graph.Add({name, x, conv});
    if (random.Between(0, 2) == 0) x = graph.Add({name + ".up", x, Upsample{}});
  }
  graph.Add({"logits", x, Conv{.channels = 1}});
  return graph;
}

// The contract of QuantizedConv, one output at a time. Values are channels first.
std::vector<float> PlainLayer(const Layer& layer, const QuantizedConv& numbers, Shape in, Shape out,
                              const std::vector<std::vector<float>>& values, bool fused) {
  const auto* conv = std::get_if<Conv>(&layer.op);
  const auto read = [&](int channel, int y, int x) {
    if (y < 0 || y >= in.height || x < 0 || x >= in.width) return int{numbers.padding};
    return static_cast<int>(values[layer.input][(channel * in.height + y) * in.width + x]);
  };
  std::vector<float> result(out.size());
  for (int i = 0; i < std::ssize(result); ++i) {
    const int channel = i / out.width / out.height;
    const int y = i / out.width % out.height;
    const int x = i % out.width;
    if (conv == nullptr) {
      result[i] = static_cast<float>(read(channel, y / 2, x / 2));
      continue;
    }
    const int k = conv->kernel;
    const int taps = (conv->depthwise ? 1 : in.channels) * k * k;
    int sum = numbers.start[channel];
    for (int tap = 0; tap < taps; ++tap) {
      sum += numbers.kernel[channel * taps + tap] * read(conv->depthwise ? channel : tap / k / k,
                                                         y * conv->stride + tap / k % k - k / 2,
                                                         x * conv->stride + tap % k - k / 2);
    }
    result[i] = static_cast<float>(sum) * numbers.scale[channel] + numbers.bias[channel];
    const float added = conv->residual ? values[*conv->residual][i] : 0;
    result[i] = fused ? std::fma(numbers.residual_scale, added, result[i])
                      : numbers.residual_scale * added + result[i];
    if (layer.name != "logits") result[i] = std::clamp(std::nearbyint(result[i]), 0.0F, 255.0F);
  }
  return result;
}

std::vector<float> PlainLogits(Graph graph, Weights weights, const std::vector<uint8_t>& input,
                               bool fused) {
  FoldBatchNorms(graph, weights);
  EqualizeChannels(graph, weights);
  const std::vector<QuantizedConv> numbers = Quantize(graph, weights);
  const std::vector<Shape> shapes = InferShapes(graph).value();
  std::vector values(1, std::vector<float>(input.size()));
  const size_t channels = graph.input.channels;
  for (size_t i = 0; i < input.size(); ++i) {
    values[0][i % channels * (input.size() / channels) + i / channels] = input[i];
  }
  for (size_t i = 0; i < numbers.size(); ++i) {
    const Layer& layer = graph.layers[i];
    values.push_back(
        PlainLayer(layer, numbers[i], shapes[layer.input], shapes[i + 1], values, fused));
  }
  return values.back();
}

TEST(Engines, EveryInstructionSetGivesWhatPlainLoopsGive) {
  for (int seed = 0; seed < 60; ++seed) {
    Random random(seed);
    const Graph graph = RandomGraph(random);
    Weights weights = LivelyWeights(graph, random);
    // On another input, so that some values fall outside their range.
    Calibrate(graph, RandomInput(graph, random), weights);
    const std::vector<uint8_t> input = RandomInput(graph, random);
    const std::vector<float> fused = PlainLogits(graph, weights, input, true);
    const std::vector<float> before_avx2 = PlainLogits(graph, weights, input, false);
    for (const InstructionSet& set : InstructionSets()) {
      ASSERT_EQ(MakeInt8NetworkOn(set, graph, weights)->Run(input),
                set.lanes >= 8 ? fused : before_avx2)
          << "seed " << seed << " on " << set.name;
    }
  }
}

TEST(Engines, TheGradientIsHowTheMeanLogitMoves) {
  Random random(5);
  const Graph graph{{2, 4, 4}, {{"logits", 0, Conv{.channels = 1, .kernel = 3}}}};
  const auto network = MakeTorchNetwork(graph, LivelyWeights(graph, random));
  const auto mean = [&](const std::vector<uint8_t>& input) {
    const std::vector<float> logits = network->Run(input);
    return std::reduce(logits.begin(), logits.end()) / 16;
  };
  const std::vector<uint8_t> input = RandomInput(graph, random);
  const std::vector<float> gradient = network->Gradient(input);
  for (size_t i = 0; i < input.size(); ++i) {
    std::vector<uint8_t> moved = input;
    moved[i] += 32;  // By 1, in real values.
    EXPECT_NEAR(gradient.at(i), mean(moved) - mean(input), 1e-5) << i;
  }
}

// Deep random ReLUs make a gradient chaotic, so only the first layer keeps its own.
TEST(Engines, TheInt8GradientIsLibTorchs) {
  for (int seed = 0; seed < 40; ++seed) {
    Random random(seed);
    Graph graph = RandomGraph(random);
    for (Layer& layer : graph.layers) {
      if (auto* conv = std::get_if<Conv>(&layer.op)) conv->relu &= layer.input == 0;
    }
    Weights weights = LivelyWeights(graph, random);
    const std::vector<uint8_t> input = RandomInput(graph, random);
    Calibrate(graph, input, weights);
    EXPECT_LT(RelativeError(MakeDifferentiableInt8Network(graph, weights)->Gradient(input),
                            MakeTorchNetwork(graph, weights)->Gradient(input)),
              std::get<Conv>(graph.layers[0].op).relu ? 0.25 : 0.1)
        << "seed " << seed;
  }
}

TEST(Engines, TheShippedClassifiersSaliencyIsLikeLibTorchs) {
  const Bundle bundle = Bundle::Open(ShippedPath("models/default")).value();
  Networks int8;
  Networks reference;
  for (int i = 0; i < bundle.classifier().members().networks_size(); ++i) {
    int8.push_back(
        bundle.Load(bundle.classifier().members(), i, MakeDifferentiableInt8Network).value());
    reference.push_back(bundle.Load(bundle.classifier().members(), i, MakeTorchNetwork).value());
  }
  for (uint32_t seed = 1; seed <= 4; ++seed) {
    const Phantom phantom = DrawPhantom({seed, {512, 400}, seed % 2 == 0});
    const cv::Mat crop = MakeCrop(phantom.image, {{{}, phantom.image.size()}},
                                  FindRegions(phantom.mask).at(0), bundle.crop_style());
    cv::Mat correlation;
    cv::matchTemplate(Saliency(int8, BytesOf(crop), crop.cols, InTurn),
                      Saliency(reference, BytesOf(crop), crop.cols, InTurn), correlation,
                      cv::TM_CCOEFF_NORMED);
    EXPECT_GT(correlation.at<float>(0), 0.95) << "seed " << seed;
  }
}

TEST(TorchNetwork, NormalizesAResponseByTheChannelsNearIt) {
  const Graph graph{{1, 1, 1},
                    {{"spread", 0, Conv{.channels = 5}},
                     {"norm", 1, ResponseNorm{5}},
                     {"logits", 2, Conv{.channels = 1}}}};
  const Weights weights = {{"spread.weight", {{5, 1, 1, 1}, {100, 200, 300, 400, 500}}},
                           {"spread.bias", {{5}, {0, 0, 0, 0, 0}}},
                           {"logits.weight", {{1, 5, 1, 1}, {0, 1, 0, 0, 0}}},
                           {"logits.bias", {{1}, {0}}}};
  EXPECT_NEAR(MakeTorchNetwork(graph, weights)->Run(std::vector<uint8_t>{160}).at(0),
              200 * std::pow(1 + (1 + 4 + 9 + 16) / 5.0, -0.75), 1e-3);
}

TEST(HalfNetwork, GivesEachOfManyCallersItsOwnLogits) {
  Random random(7);
  const Graph graph = MobileUnet(32, 0.25);
  const Weights weights = LivelyWeights(graph, random);
  const auto half = MakeHalfNetwork(graph, weights, "cpu");
  const auto reference = MakeTorchNetwork(graph, weights);
  const auto call = [&](int i) {
    Random pixels(i);
    const std::vector<uint8_t> input = RandomInput(graph, pixels);
    EXPECT_LT(RelativeError(half->Run(input), reference->Run(input)), 0.01) << i;
    return absl::OkStatus();
  };
  EXPECT_THAT(ParallelFor(33, 11, call), IsOk());
}

TEST(HalfNetwork, RefusesWeightsThatOverflow) {
  const Graph graph{{1, 4, 4}, {{"logits", 0, Conv{.channels = 1}}}};
  const Weights weights = {{"logits.weight", {{1, 1, 1, 1}, {1e6}}}, {"logits.bias", {{1}, {0}}}};
  EXPECT_THROW(MakeHalfNetwork(graph, weights, "cpu"), std::runtime_error);
}

TEST(Batcher, RunsALoneCallAtOnceAndThoseThatWaitedTogether) {
  std::vector<size_t> sizes;
  Batcher batcher(4, [&](Batcher::Inputs inputs) {
    if (inputs[0].empty()) throw std::runtime_error("empty");
    sizes.push_back(inputs.size());
    absl::SleepFor(absl::Milliseconds(20));
    std::vector<std::vector<float>> outputs;
    for (const auto input : inputs) outputs.emplace_back(input.begin(), input.end());
    return outputs;
  });
  const auto call = [&](int i) {
    EXPECT_EQ(batcher.Run(std::vector<uint8_t>(1, i)), std::vector<float>(1, i));
    return absl::OkStatus();
  };
  EXPECT_THROW(batcher.Run({}), std::runtime_error);
  EXPECT_THAT(ParallelFor(60, 12, call), IsOk());
  EXPECT_EQ(sizes.front(), 1);
  EXPECT_EQ(std::ranges::max(sizes), 4);
}

TEST(Engines, AStrayTensorInTheFileChangesNothing) {
  Random random(8);
  const Graph graph{{1, 4, 4},
                    {{"a", 0, Conv{.channels = 20}}, {"logits", 1, Conv{.channels = 1}}}};
  Weights weights = LivelyWeights(graph, random);
  const std::vector<uint8_t> input = RandomInput(graph, random);
  Calibrate(graph, input, weights);
  const std::vector<float> clean = MakeInt8Network(graph, weights)->Run(input);
  weights["a.expected"] = {{1}, {1000}};
  EXPECT_EQ(MakeInt8Network(graph, weights)->Run(input), clean);
}

TEST(Engines, ARunOwesNothingToTheOneBefore) {
  Random random(4);
  const Graph graph = MobileUnet(64, 0.25);
  Weights weights = LivelyWeights(graph, random);
  const std::vector<uint8_t> input = RandomInput(graph, random);
  Calibrate(graph, input, weights);
  const auto network = MakeInt8Network(graph, weights);
  const std::vector<float> first = network->Run(input);
  EXPECT_NE(network->Run(RandomInput(graph, random)), first);
  EXPECT_EQ(network->Run(input), first);
}

}  // namespace
}  // namespace sonofold::nn
