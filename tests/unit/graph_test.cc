#include "common/bundle/graph_proto.h"
#include "common/nn/graph/mobilenet.h"
#include "common/nn/graph/published.h"
#include "common/nn/graph/safetensors.h"
#include "common/nn/int8/memory_plan.h"
#include "tests/util/testing.h"

namespace sonofold::nn {
namespace {

TEST(Graph, TheUnetGivesLogitsAtAQuarterOfTheResolution) {
  EXPECT_EQ(InferShapes(MobileUnet(160, 1)).value().back(), (Shape{1, 40, 40}));
  EXPECT_EQ(InferShapes(MobileClassifier(128, 0.25)).value().back(), (Shape{1, 4, 4}));
}

// Of the convolutions, counting a multiplication and an addition as two.
double Gigaflops(const Graph& graph) {
  const std::vector<Shape> shapes = InferShapes(graph).value();
  double sum = 0;
  for (size_t i = 0; i < graph.layers.size(); ++i) {
    if (const auto* conv = std::get_if<Conv>(&graph.layers[i].op)) {
      sum += 2e-9 * static_cast<double>(shapes[i + 1].size()) *
             shapes[graph.layers[i].input].channels *
             (conv->transposed ? 1 : conv->kernel * conv->kernel);
    }
  }
  return sum;
}

TEST(Graph, ThePublishedNetworksHaveTheirPublishedSizes) {
  EXPECT_NEAR(Gigaflops(MultiUnet(208, 1)), 63.5, 0.1);
  EXPECT_NEAR(Gigaflops(GoogLeNet(255, 1)), 3.9, 0.1);
  const Graph original = GraphFromProto(GraphToProto(OriginalUnet(388, 1))).value();
  const std::vector<Shape> shapes = InferShapes(original).value();
  EXPECT_EQ(shapes[1], (Shape{1, 572, 572}));
  EXPECT_EQ(shapes.back(), (Shape{1, 388, 388}));
  std::vector<int> crops;
  for (const Layer& layer : original.layers) {
    if (const auto* skip = std::get_if<Concat>(&layer.op)) {
      crops.push_back((shapes[skip->others[0]].width - shapes[layer.input].width) / 2);
    }
  }
  EXPECT_THAT(crops, ElementsAre(4, 16, 40, 88));
  EXPECT_FALSE(IsQuantizable(original));
}

TEST(Graph, MalformedLayersAreNamed) {
  const auto check = [](const Layer& layer) {
    return InferShapes({{4, 8, 8}, {layer, {"logits", 1, Conv{.channels = 1}}}}).status();
  };
  EXPECT_THAT(check({"a", 1, Upsample{}}), IsInvalid("layer a: its input"));
  EXPECT_THAT(check({"b", 0, Conv{.channels = 4, .kernel = 2}}), IsInvalid("odd kernel"));
  EXPECT_THAT(check({"c", 0, Conv{.channels = 8, .depthwise = true}}), IsInvalid("depthwise"));
  EXPECT_THAT(check({"d", 0, Conv{.channels = 4, .stride = 2, .residual = 0}}),
              IsInvalid("residual"));
  for (const Op& op :
       std::vector<Op>{MaxPool{2, 0}, Concat{{5}}, Dropout{1}, MirrorPad{8}, ResponseNorm{-1}}) {
    EXPECT_THAT(check({"f", 0, op}), IsInvalid("layer f"));
  }
  EXPECT_THAT(check({"e", 0, Conv{.channels = 1 << 30}}), IsInvalid("out of range"));
}

TEST(Graph, ConvolutionsCannotShareWeights) {
  const Conv conv{.channels = 1, .batch_norm = true};
  const Graph graph{{1, 4, 4}, {{"twin", 0, conv}, {"twin", 1, conv}}};
  Random random(1);
  Weights weights = RandomWeights(graph, random).value();
  weights["twin.low"] = weights["twin.high"] = weights.at("twin.bias");
  EXPECT_THAT(CheckWeights(graph, weights), IsInvalid("two layers are named twin"));
}

TEST(Graph, OnlyDenseConvolutionsMayReadAQuantizedInput) {
  const auto quantizable = [](const Op& first) {
    return IsQuantizable({{2, 8, 8}, {{"first", 0, first}, {"logits", 1, Conv{.channels = 1}}}});
  };
  EXPECT_TRUE(quantizable(Conv{.channels = 2}));
  EXPECT_FALSE(quantizable(Conv{.channels = 2, .depthwise = true}));
  EXPECT_FALSE(quantizable(Conv{.channels = 2, .residual = 0}));
  EXPECT_FALSE(quantizable(Upsample{}));
}

TEST(Safetensors, SinglePrecisionIsExactAndHalfSparesVectors) {
  const Weights weights = {{"kernel", {{1, 2}, {0.1F, -3}}}, {"variance", {{1}, {1e-9F}}}};
  EXPECT_EQ(DecodeSafetensors(EncodeSafetensors(weights, KernelPrecision::kSingle)).value(),
            weights);
  const Weights half =
      DecodeSafetensors(EncodeSafetensors(weights, KernelPrecision::kHalf)).value();
  EXPECT_THAT(half.at("kernel").values, ElementsAre(0.0999755859375F, -3));
  EXPECT_EQ(half.at("variance"), weights.at("variance"));
}

TEST(Safetensors, EveryHalfComesBackAsItWas) {
  Tensor all{{1, 1 << 16}};
  for (int bits = 0; bits < 1 << 16; ++bits) {
    all.values.push_back(std::bit_cast<_Float16>(static_cast<uint16_t>(bits)));
  }
  const Weights back =
      DecodeSafetensors(EncodeSafetensors({{"all", all}}, KernelPrecision::kHalf)).value();
  for (const auto [was, is] : std::views::zip(all.values, back.at("all").values)) {
    ASSERT_EQ(std::bit_cast<uint32_t>(is), std::bit_cast<uint32_t>(was));
  }
}

TEST(Safetensors, EveryTruncationIsRefused) {
  const std::string whole =
      EncodeSafetensors({{"a", {{2, 2}, {1, 2, 3, 4}}}}, KernelPrecision::kHalf);
  for (size_t kept = 0; kept < whole.size(); ++kept) {
    EXPECT_THAT(DecodeSafetensors(whole.substr(0, kept)), IsInvalid("")) << kept;
  }
}

TEST(MemoryPlan, ReusesRoomButNeverThatOfALiveValue) {
  const Graph graph = MobileUnet(160, 1);
  const MemoryPlan plan = PlanMemory(graph, 16);
  EXPECT_LT(plan.bytes, 320 << 10);

  std::vector<Value> writer(plan.bytes);  // Of each byte.
  const auto room = [&](Value value) {
    return std::span(writer).subspan(plan.planes[value].start, plan.planes[value].bytes());
  };
  for (Value value = 1; value < std::ssize(plan.planes); ++value) {
    std::ranges::fill(room(value), value);
    const Layer& layer = graph.layers[value - 1];
    const auto* conv = std::get_if<Conv>(&layer.op);
    for (const Value read : {layer.input, conv ? conv->residual.value_or(value) : value}) {
      ASSERT_EQ(std::ranges::count(room(read), read), room(read).size()) << layer.name;
    }
  }
}

}  // namespace
}  // namespace sonofold::nn
