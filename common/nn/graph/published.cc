#include "common/nn/graph/published.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/str_cat.h"

namespace sonofold::nn {
namespace {

constexpr int kUnetLevels = 5;
constexpr int kOriginalUnetBorder = 92;  // What its unpadded convolutions take off each edge.

int Scaled(int channels, double width) {
  return std::max(1, static_cast<int>(std::lround(channels * width)));
}

// `unit` is each 3x3 convolution, but for its channels.
Graph PublishedUnet(Graph graph, Conv unit, double dropout, double width) {
  auto x = static_cast<Value>(graph.layers.size());
  const auto convolve_twice = [&](const std::string& name, int level) {
    unit.channels = Scaled(64 << level, width);
    for (const char* which : {".a", ".b"}) x = graph.Add({name + which, x, unit});
  };
  std::vector<Value> skips;
  for (int level = 0; level < kUnetLevels; ++level) {
    const std::string name = absl::StrCat("down.", level);
    if (level > 0) x = graph.Add({name + ".pool", x, MaxPool{}});
    convolve_twice(name, level);
    skips.push_back(x);
  }
  x = graph.Add({"dropout", x, Dropout{dropout}});
  for (int level = kUnetLevels - 2; level >= 0; --level) {
    const std::string name = absl::StrCat("up.", level);
    x = graph.Add({name, x,
                   Conv{.channels = Scaled(64 << level, width),
                        .kernel = 2,
                        .stride = 2,
                        .transposed = true}});
    x = graph.Add({name + ".skip", x, Concat{{skips[level]}}});
    convolve_twice(name, level);
  }
  graph.Add({"logits", x, Conv{.channels = 1}});
  return graph;
}

// The channels of each branch, and of the reductions before the two wide ones.
struct Inception {
  const char* name;
  int one, before_three, three, before_five, five, pooled;
};

constexpr std::array<Inception, 9> kInceptions = {{{"3a", 64, 96, 128, 16, 32, 32},
                                                   {"3b", 128, 128, 192, 32, 96, 64},
                                                   {"4a", 192, 96, 208, 16, 48, 64},
                                                   {"4b", 160, 112, 224, 24, 64, 64},
                                                   {"4c", 128, 128, 256, 24, 64, 64},
                                                   {"4d", 112, 144, 288, 32, 64, 64},
                                                   {"4e", 256, 160, 320, 32, 128, 128},
                                                   {"5a", 256, 160, 320, 32, 128, 128},
                                                   {"5b", 384, 192, 384, 48, 128, 128}}};

}  // namespace

Graph MultiUnet(int side, double width) {
  return PublishedUnet({.input = {1, side, side}}, {.kernel = 3, .relu = true, .leak = 0.1}, 0.6,
                       width);
}

Graph OriginalUnet(int side, double width) {
  return PublishedUnet({{1, side, side}, {{"border", 0, MirrorPad{kOriginalUnetBorder}}}},
                       {.kernel = 3, .relu = true, .unpadded = true}, 0.5, width);
}

Graph GoogLeNet(int side, double width) {
  Graph graph{.input = {1, side, side}};
  const auto unit = [&](const std::string& name, Value x, int channels, int kernel,
                        int stride = 1) {
    return graph.Add({name, x,
                      Conv{.channels = Scaled(channels, width),
                           .kernel = kernel,
                           .stride = stride,
                           .relu = true}});
  };
  Value x = graph.Add({"1.pool", unit("1", 0, 64, 7, 2), MaxPool{3, 2}});
  x = graph.Add({"1.norm", x, ResponseNorm{}});
  x = graph.Add({"2.norm", unit("2", unit("2.reduce", x, 64, 1), 192, 3), ResponseNorm{}});
  for (const Inception& block : kInceptions) {
    const std::string name = block.name;
    if (name.ends_with('a')) x = graph.Add({name + ".halve", x, MaxPool{3, 2}});
    const Value one = unit(name + ".1", x, block.one, 1);
    const Value three =
        unit(name + ".3", unit(name + ".3.reduce", x, block.before_three, 1), block.three, 3);
    const Value five =
        unit(name + ".5", unit(name + ".5.reduce", x, block.before_five, 1), block.five, 5);
    const Value pooled =
        unit(name + ".pooled", graph.Add({name + ".pool", x, MaxPool{3, 1}}), block.pooled, 1);
    x = graph.Add({name, one, Concat{{three, five, pooled}}});
  }
  x = graph.Add({"dropout", graph.Add({"mean", x, GlobalMean{}}), Dropout{0.4}});
  graph.Add({"logits", x, Conv{.channels = 1}});
  return graph;
}

}  // namespace sonofold::nn
