// The default networks. All are built on the MobileNetV4-Conv-Small encoder (Qin et al. 2024),
// which has ImageNet weights, about a million parameters, and only layers that suit int8.

#pragma once

#include "absl/status/status.h"
#include "common/nn/graph/graph.h"
#include "common/nn/graph/weights.h"

namespace sonofold::nn {

// `side` is a multiple of 32. `width` scales every channel count; ImageNet weights fit only 1.

// A U-net from grey to lesion logits at a quarter of the resolution. Its decoder adds the skips.
Graph MobileUnet(int side, double width);

// The same from grey and a marked point to the logits of that one lesion, with a wider decoder.
Graph MobilePointNetwork(int side, double width);

// From grey and a mask to a small map of malignancy logits, whose mean is the lesion's.
Graph MobileClassifier(int side, double width);

// A student's guess at its teacher's features, which only training uses. It reads the encoder's two
// deepest levels, and has 1/16 of the input's resolution.
inline constexpr int kFeatureChannels = 128;
inline constexpr int kFeatureStride = 16;

// Appends the layers that make the guess to one of the graphs above, and gives them `weights`.
Graph WithFeatureGuess(Graph graph, Random& random, Weights& weights);

// Overwrites the encoder in `weights` with timm's mobilenetv4_conv_small.
absl::Status ImportImageNet(const Graph& graph, const Weights& timm, Weights& weights);

// Overwrites a point network's `weights` with a trained fold's, in the layers that they share. The
// point starts with no influence.
void ImportFold(const Graph& graph, const Weights& fold, Weights& weights);

}  // namespace sonofold::nn
