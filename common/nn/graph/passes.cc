#include "common/nn/graph/passes.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <span>

#include "common/nn/graph/wide_loop.h"

namespace sonofold::nn {
namespace {

constexpr float kTiny = 1e-12F;  // Stands in for the range of something that is always 0.

// Byte b stands for (b - zero) * step.
struct Encoding {
  float step = 1;
  float zero = 0;
  std::vector<float> means;  // Of each channel's real values, if they are known.
};

constexpr const char* kExpected = ".expected";

// The mean of a normal variable, after a ReLU if there is one.
float MeanOutput(float mean, float deviation, bool relu) {
  if (!relu) return mean;
  const float z = mean / std::max(deviation, kTiny);
  return mean * std::erfc(-z / std::numbers::sqrt2_v<float>) / 2 +
         deviation * std::exp(-z * z / 2) * std::numbers::inv_sqrtpi_v<float> /
             std::numbers::sqrt2_v<float>;
}

// Empty if they are not known.
std::vector<float> MeansOf(const Graph& graph, const Weights& weights, Value value) {
  while (value > 0 && std::holds_alternative<Upsample>(graph.layers[value - 1].op))
    value = graph.layers[value - 1].input;
  const auto found =
      value == 0 ? weights.end() : weights.find(graph.layers[value - 1].name + kExpected);
  return found == weights.end() ? std::vector<float>() : found->second.values;
}

// For each value, the first of those that sums and upsampling tie it to. They must scale alike.
std::vector<Value> Families(const Graph& graph) {
  std::vector<Value> first = {0};
  for (const Layer& layer : graph.layers) {
    const auto* conv = std::get_if<Conv>(&layer.op);
    const std::optional<Value> tie = conv == nullptr ? layer.input : conv->residual;
    first.push_back(tie ? first[*tie] : static_cast<Value>(first.size()));
  }
  return first;
}

// For each channel, its range as a share of the layer's widest.
std::vector<float> RangeShares(const Layer& layer, const Weights& weights) {
  std::vector<float> shares = weights.at(layer.name + kHigh).values;
  const std::vector<float>& lows = weights.at(layer.name + kLow).values;
  for (size_t c = 0; c < shares.size(); ++c) shares[c] = std::max({shares[c], -lows[c], kTiny});
  const float widest = std::ranges::max(shares);
  for (float& share : shares) share /= widest;
  return shares;
}

SONOFOLD_WIDE_LOOP void ScaleOutputs(const Layer& layer, const std::vector<float>& factors,
                                     Weights& weights) {
  for (const char* suffix : {kKernel, kBias, kLow, kHigh, kExpected}) {
    const auto tensor = weights.find(layer.name + suffix);
    if (tensor == weights.end()) continue;
    const std::span values(tensor->second.values);
    const size_t each = values.size() / factors.size();
    for (size_t c = 0; c < factors.size(); ++c) {
      for (float& one : values.subspan(c * each, each)) one *= factors[c];
    }
  }
}

// Repeats each input channel's value, to line up with a kernel's weights.
std::vector<float> ForEachTap(const std::vector<float>& by_channel, size_t taps) {
  if (taps == 1) return by_channel;
  std::vector<float> repeated;
  for (const float value : by_channel) repeated.insert(repeated.end(), taps, value);
  return repeated;
}

SONOFOLD_WIDE_LOOP void UnscaleInputs(const Layer& layer, const std::vector<float>& factors,
                                      Weights& weights) {
  Tensor& kernel = weights.at(layer.name + kKernel);
  const std::vector<float> divisors = ForEachTap(factors, kernel.shape[2] * kernel.shape[3]);
  for (size_t first = 0; first < kernel.values.size(); first += divisors.size()) {
    for (size_t i = 0; i < divisors.size(); ++i) kernel.values[first + i] /= divisors[i];
  }
}

Encoding OutputEncoding(const Layer& layer, const Weights& weights) {
  const float low = std::min(0.0F, std::ranges::min(weights.at(layer.name + kLow).values));
  const float high = std::max(kTiny, std::ranges::max(weights.at(layer.name + kHigh).values));
  const float step = (high - low) / 255;
  return {step, std::round(-low / step)};
}

// Rounds one output channel's kernel into `rounded`, and returns the size of a step.
SONOFOLD_WIDE_LOOP float RoundFilter(std::span<const float> filter, std::span<int8_t> rounded) {
  // Positive floats are in the order of their bits, whose maximum the compiler can vectorise.
  auto largest = std::bit_cast<int32_t>(kTiny);
  for (const float weight : filter) {
    largest = std::max(largest, std::bit_cast<int32_t>(std::abs(weight)));
  }
  const float steps_per_unit = kMaxQuantizedWeight / std::bit_cast<float>(largest);
  for (size_t i = 0; i < filter.size(); ++i) {
    rounded[i] = static_cast<int8_t>(filter[i] * steps_per_unit + std::copysign(0.5F, filter[i]));
  }
  return 1 / steps_per_unit;
}

// A sum of floats must keep its order, and so cannot be vectorised, but several can go side by
// side.
constexpr int kSumsAtOnce = 8;

// `rows` has kSumsAtOnce of them.
void SubtractRows(std::span<const float> rows, std::span<float> totals) {
  const size_t length = rows.size() / kSumsAtOnce;
  std::array<float, kSumsAtOnce> running{};
  std::ranges::copy(totals, running.begin());
  for (size_t i = 0; i < length; ++i) {
    for (int row = 0; row < kSumsAtOnce; ++row) running[row] -= rows[row * length + i];
  }
  std::copy_n(running.begin(), totals.size(), totals.begin());
}

SONOFOLD_WIDE_LOOP QuantizedConv QuantizeConv(const Layer& layer, const Weights& weights,
                                              const std::vector<Encoding>& encodings,
                                              const Encoding& output) {
  const Conv& conv = std::get<Conv>(layer.op);
  const std::vector<float>& kernel = weights.at(layer.name + kKernel).values;
  const std::vector<float>& bias = weights.at(layer.name + kBias).values;
  const Encoding& input = encodings[layer.input];
  const Encoding residual = conv.residual ? encodings[*conv.residual] : Encoding{0, 0};

  QuantizedConv result{.kernel = std::vector<int8_t>(kernel.size()),
                       .padding = static_cast<uint8_t>(input.zero),
                       .residual_scale = residual.step / output.step};
  const size_t taps = kernel.size() / conv.channels;
  const std::vector<float> means = ForEachTap(input.means, size_t{1} * conv.kernel * conv.kernel);
  // What the rounding of each weight adds to the mean output, for a few channels at a time.
  std::vector<float> errors(means.empty() ? 0 : kSumsAtOnce * taps);
  for (int channel = 0; channel < conv.channels; ++channel) {
    const std::span filter = std::span(kernel).subspan(channel * taps, taps);
    const std::span rounded = std::span(result.kernel).subspan(channel * taps, taps);
    const float scale = RoundFilter(filter, rounded) * input.step / output.step;
    const int sum = std::accumulate(rounded.begin(), rounded.end(), 0);
    result.start.push_back(-result.padding * sum);
    result.scale.push_back(scale);
    result.bias.push_back(bias[channel] / output.step + output.zero -
                          result.residual_scale * residual.zero);
    if (means.empty()) continue;

    const int row = channel % kSumsAtOnce;
    const float* const mean = &means[conv.depthwise ? channel * taps : 0];
    float* const error = &errors[row * taps];
    const float input_step = input.step;
    const float output_step = output.step;
    for (size_t i = 0; i < taps; ++i) {
      error[i] =
          (static_cast<float>(rounded[i]) * scale / input_step - filter[i] / output_step) * mean[i];
    }
    if (row + 1 == kSumsAtOnce || channel + 1 == conv.channels)
      SubtractRows(errors, std::span(result.bias).last(row + 1));
  }
  return result;
}

}  // namespace

void FoldBatchNorms(Graph& graph, Weights& weights) {
  for (Layer& layer : graph.layers) {
    auto* conv = std::get_if<Conv>(&layer.op);
    weights.erase(layer.name + kExpected);  // Nothing has checked one that came from a file.
    if (conv == nullptr || !conv->batch_norm) continue;
    const auto take = [&](const char* suffix) {
      return std::move(weights.extract(layer.name + suffix).mapped().values);
    };
    const std::vector<float> gain = take(kGain);
    const std::vector<float> mean = take(kMean);
    const std::vector<float> variance = take(kVariance);
    const std::span kernel(weights.at(layer.name + kKernel).values);
    std::vector<float>& bias = weights.at(layer.name + kBias).values;
    const size_t taps = kernel.size() / conv->channels;
    std::vector<float> expected = MeansOf(graph, weights, conv->residual.value_or(0));
    expected.resize(conv->channels);
    for (int channel = 0; channel < conv->channels; ++channel) {
      expected[channel] =
          MeanOutput(expected[channel] + bias[channel], std::abs(gain[channel]), conv->relu);
      const auto factor =
          static_cast<float>(gain[channel] / std::sqrt(variance[channel] + kBatchNormEpsilon));
      for (float& weight : kernel.subspan(channel * taps, taps)) weight *= factor;
      bias[channel] -= mean[channel] * factor;
    }
    weights[layer.name + kExpected] = {{conv->channels}, expected};
    conv->batch_norm = false;
  }
}

void EqualizeChannels(const Graph& graph, Weights& weights) {
  constexpr float kMinShare = 1.0F / 8;  // A channel that calibration found silent may not stay so.
  const std::vector<Value> families = Families(graph);
  std::map<Value, std::vector<float>> factors;
  for (size_t i = 0; i < graph.layers.size(); ++i) {
    const Value family = families[i + 1];
    const bool fixed = family == families.front() || family == families.back();
    if (fixed || !std::holds_alternative<Conv>(graph.layers[i].op)) continue;
    const std::vector<float> shares = RangeShares(graph.layers[i], weights);
    std::vector<float>& shared =
        factors.try_emplace(family, shares.size(), HUGE_VALF).first->second;
    for (size_t c = 0; c < shares.size(); ++c) {
      // A reader's kernel loses the precision that its input gains, so they meet halfway.
      shared[c] = std::min(shared[c], 1 / std::sqrt(std::max(shares[c], kMinShare)));
    }
  }
  for (size_t i = 0; i < graph.layers.size(); ++i) {
    const Layer& layer = graph.layers[i];
    if (!std::holds_alternative<Conv>(layer.op)) continue;
    if (factors.contains(families[i + 1])) ScaleOutputs(layer, factors[families[i + 1]], weights);
    if (factors.contains(families[layer.input])) {
      UnscaleInputs(layer, factors[families[layer.input]], weights);
    }
  }
}

std::vector<QuantizedConv> Quantize(const Graph& graph, const Weights& weights) {
  std::vector<Encoding> encodings = {{kInputScale, kInputZero}};
  std::vector<QuantizedConv> layers;
  for (const Layer& layer : graph.layers) {
    if (std::holds_alternative<Upsample>(layer.op)) {
      layers.emplace_back();
      encodings.push_back(encodings[layer.input]);
      continue;
    }
    const bool logits = &layer == &graph.layers.back();
    Encoding output = logits ? Encoding{} : OutputEncoding(layer, weights);
    layers.push_back(QuantizeConv(layer, weights, encodings, output));
    output.means = MeansOf(graph, weights, static_cast<Value>(encodings.size()));
    encodings.push_back(output);
  }
  return layers;
}

}  // namespace sonofold::nn
