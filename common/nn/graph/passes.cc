#include "common/nn/graph/passes.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace sonofold::nn {
namespace {

constexpr float kTiny = 1e-12F;  // Stands in for the range of something that is always 0.

// Byte b stands for (b - zero) * step.
struct Encoding {
  float step = 1;
  float zero = 0;
};

Encoding OutputEncoding(const Layer& layer, const Weights& weights) {
  const float low = std::min(0.0F, std::ranges::min(weights.at(layer.name + kLow).values));
  const float high = std::max(kTiny, std::ranges::max(weights.at(layer.name + kHigh).values));
  const float step = (high - low) / 255;
  return {step, std::round(-low / step)};
}

// Rounds one output channel's kernel into `rounded`, and returns the size of a step.
float RoundFilter(std::span<const float> filter, std::span<int8_t> rounded) {
  float largest = kTiny;
  for (const float weight : filter) largest = std::max(largest, std::abs(weight));
  const float steps_per_unit = kMaxQuantizedWeight / largest;
  for (size_t i = 0; i < filter.size(); ++i) {
    rounded[i] = static_cast<int8_t>(filter[i] * steps_per_unit + std::copysign(0.5F, filter[i]));
  }
  return 1 / steps_per_unit;
}

QuantizedConv QuantizeConv(const Layer& layer, const Weights& weights,
                           const std::vector<Encoding>& encodings, Encoding output) {
  const Conv& conv = std::get<Conv>(layer.op);
  const std::vector<float>& kernel = weights.at(layer.name + kKernel).values;
  const std::vector<float>& bias = weights.at(layer.name + kBias).values;
  const Encoding input = encodings[layer.input];
  const Encoding residual = conv.residual ? encodings[*conv.residual] : Encoding{0, 0};
  const bool padded = conv.kernel > 1;

  QuantizedConv result{.kernel = std::vector<int8_t>(kernel.size()),
                       .input_zero = padded ? static_cast<int32_t>(input.zero) : 0,
                       .residual_scale = residual.step / output.step};
  const size_t taps = kernel.size() / conv.channels;
  for (int channel = 0; channel < conv.channels; ++channel) {
    const std::span rounded = std::span(result.kernel).subspan(channel * taps, taps);
    const float scale = RoundFilter(std::span(kernel).subspan(channel * taps, taps), rounded) *
                        input.step / output.step;
    float offset =
        bias[channel] / output.step + output.zero - result.residual_scale * residual.zero;
    if (!padded) {
      int sum = 0;
      for (const int8_t weight : rounded) sum += weight;
      offset -= scale * input.zero * static_cast<float>(sum);
    }
    result.scale.push_back(scale);
    result.bias.push_back(offset);
  }
  return result;
}

}  // namespace

void FoldBatchNorms(Graph& graph, Weights& weights) {
  for (Layer& layer : graph.layers) {
    auto* conv = std::get_if<Conv>(&layer.op);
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
    for (int channel = 0; channel < conv->channels; ++channel) {
      const auto factor =
          static_cast<float>(gain[channel] / std::sqrt(variance[channel] + kBatchNormEpsilon));
      for (float& weight : kernel.subspan(channel * taps, taps)) weight *= factor;
      bias[channel] -= mean[channel] * factor;
    }
    conv->batch_norm = false;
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
    const Encoding output = logits ? Encoding{} : OutputEncoding(layer, weights);
    layers.push_back(QuantizeConv(layer, weights, encodings, output));
    encodings.push_back(output);
  }
  return layers;
}

}  // namespace sonofold::nn
