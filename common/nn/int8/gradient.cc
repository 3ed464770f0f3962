#include "common/nn/int8/gradient.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>

namespace sonofold::nn {
namespace {

// At each byte of one value, channels last.
struct Slopes {
  Shape shape;
  std::vector<float> values = std::vector<float>(shape.size());

  std::span<float> At(int y, int x) {
    return std::span(values).subspan((y * shape.width + x) * shape.channels, shape.channels);
  }
};

// By tap, then by output channel, then by input channel.
std::vector<float> ScaledKernel(const Conv& conv, const QuantizedConv& numbers) {
  const int taps = conv.kernel * conv.kernel;
  const size_t inputs = numbers.kernel.size() / conv.channels / taps;
  std::vector<float> kernel(numbers.kernel.size());
  for (int tap = 0; tap < taps; ++tap) {
    for (int channel = 0; channel < conv.channels; ++channel) {
      const int8_t* from = &numbers.kernel[channel * inputs * taps + tap];
      float* to = &kernel[(tap * conv.channels + channel) * inputs];
      const float scale = numbers.scale[channel];
      for (size_t i = 0; i < inputs; ++i) to[i] = scale * static_cast<float>(from[i * taps]);
    }
  }
  return kernel;
}

// One output channel's slope, and where its weights start. Most are 0 behind a ReLU, and left out.
struct Term {
  float slope;
  size_t weights;
};

// Does as many whole runs of kWidth channels as there are from `done`, each in registers.
template <size_t kWidth>
[[gnu::always_inline]] inline void SpreadRuns(std::span<const Term> terms, const float* weights,
                                              std::span<float> input, size_t& done) {
  for (; done + kWidth <= input.size(); done += kWidth) {
    std::array<float, kWidth> sums{};
    for (const Term& term : terms) {
      const float* row = weights + term.weights + done;
      for (size_t i = 0; i < kWidth; ++i) sums[i] += term.slope * row[i];
    }
    for (size_t i = 0; i < kWidth; ++i) input[done + i] += sums[i];
  }
}

// Nearly all the time goes here.
#ifndef __clang__  // Clang 22, which builds the fuzzers, fails to link the clones.
[[gnu::target_clones("avx2", "default")]]
#endif
void SpreadDense(std::span<const Term> terms, const float* weights, std::span<float> input) {
  size_t done = 0;
  SpreadRuns<32>(terms, weights, input, done);
  SpreadRuns<16>(terms, weights, input, done);
  SpreadRuns<2>(terms, weights, input, done);
  SpreadRuns<1>(terms, weights, input, done);
}

void SpreadConv(const Conv& conv, const QuantizedConv& numbers, Slopes& output, Slopes& input) {
  const std::vector<float> kernel = ScaledKernel(conv, numbers);
  const int taps = conv.kernel * conv.kernel;
  std::vector<Term> terms(conv.channels);
  for (int pixel = 0; pixel < output.shape.height * output.shape.width; ++pixel) {
    const auto [y, x] = std::div(pixel, output.shape.width);
    const std::span<const float> slopes = output.At(y, x);
    size_t count = 0;
    for (size_t channel = 0; !conv.depthwise && channel < slopes.size(); ++channel) {
      terms[count] = {slopes[channel], channel * input.shape.channels};
      count += slopes[channel] != 0 ? 1 : 0;  // A branch would be mispredicted half of the time.
    }
    for (int tap = 0; tap < taps; ++tap) {
      const int from_y = y * conv.stride + tap / conv.kernel - conv.kernel / 2;
      const int from_x = x * conv.stride + tap % conv.kernel - conv.kernel / 2;
      if (from_y < 0 || from_y >= input.shape.height || from_x < 0 || from_x >= input.shape.width)
        continue;
      const float* weights = &kernel[kernel.size() / taps * tap];
      const std::span<float> from = input.At(from_y, from_x);
      if (conv.depthwise) {
        for (size_t i = 0; i < from.size(); ++i) from[i] += slopes[i] * weights[i];
      } else {
        SpreadDense(std::span(terms).first(count), weights, from);
      }
    }
  }
}

void AddScaled(std::span<const float> from, float factor, std::span<float> to) {
  for (size_t i = 0; i < from.size(); ++i) to[i] += factor * from[i];
}

}  // namespace

std::vector<float> Backpropagate(const Graph& graph, const std::vector<QuantizedConv>& numbers,
                                 const ReluOutputs& outputs) {
  std::vector<Slopes> slopes;
  for (const Shape& shape : InferShapes(graph).value()) slopes.push_back({shape});
  std::ranges::fill(slopes.back().values, 1.0F / static_cast<float>(slopes.back().shape.size()));
  for (size_t i = graph.layers.size(); i-- > 0;) {
    Slopes& output = slopes[i + 1];
    Slopes& input = slopes[graph.layers[i].input];
    const auto* conv = std::get_if<Conv>(&graph.layers[i].op);
    if (conv == nullptr) {
      for (int y = 0; y < output.shape.height; ++y) {
        for (int x = 0; x < output.shape.width; ++x)
          AddScaled(output.At(y, x), 1, input.At(y / 2, x / 2));
      }
      continue;
    }
    for (size_t at = 0; at < outputs[i].size(); ++at)
      output.values[at] *= outputs[i][at] == 0 ? 0.0F : 1.0F;
    if (conv->residual)
      AddScaled(output.values, numbers[i].residual_scale, slopes[*conv->residual].values);
    SpreadConv(*conv, numbers[i], output, input);
  }
  for (float& slope : slopes[0].values) slope /= kInputScale;
  return std::move(slopes[0].values);
}

}  // namespace sonofold::nn
