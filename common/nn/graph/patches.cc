#include "common/nn/graph/patches.h"

#include <algorithm>
#include <cstring>

namespace sonofold::nn {
namespace {

constexpr int kWord = 4;

bool ReadsInput(const Layer& layer) {
  const auto* conv = std::get_if<Conv>(&layer.op);
  return layer.input == 0 || (conv != nullptr && conv->residual == 0);
}

}  // namespace

Patches::Patches(Shape input, Shape output, const Conv& conv)
    : input_(input),
      output_(output),
      kernel_(conv.kernel),
      stride_(conv.stride),
      row_bytes_((conv.kernel * input.channels + kWord - 1) / kWord * kWord) {
  output_.channels = kernel_ * row_bytes_;
}

std::optional<Patches> Patches::Adopt(Graph& graph, Weights& weights) {
  auto* conv = std::get_if<Conv>(&graph.layers[0].op);
  if (conv == nullptr || conv->depthwise || conv->residual || graph.input.channels >= kWord ||
      std::ranges::count_if(graph.layers, ReadsInput) > 1) {
    return std::nullopt;
  }
  const Patches patches(graph.input, InferShapes(graph).value()[1], *conv);
  Tensor& kernel = weights.at(graph.layers[0].name + kKernel);
  const int depth = patches.output_.channels;
  Tensor flat{{conv->channels, depth, 1, 1},
              std::vector<float>(size_t{1} * conv->channels * depth)};
  auto weight = kernel.values.begin();
  for (int filter = 0; filter < conv->channels; ++filter) {
    for (int channel = 0; channel < graph.input.channels; ++channel) {
      for (int tap = 0; tap < conv->kernel * conv->kernel; ++tap) {
        flat.values[filter * depth + tap / conv->kernel * patches.row_bytes_ +
                    tap % conv->kernel * graph.input.channels + channel] = *weight++;
      }
    }
  }
  kernel = std::move(flat);
  conv->kernel = conv->stride = 1;
  graph.input = patches.output_;
  return patches;
}

void Patches::Gather(std::span<const uint8_t> input, uint8_t* patches) const {
  const ptrdiff_t border = kernel_ / 2;
  const ptrdiff_t line = ptrdiff_t{input_.width} * input_.channels;
  const ptrdiff_t step = ptrdiff_t{stride_} * input_.channels;
  const ptrdiff_t depth = output_.channels;
  const ptrdiff_t width = output_.width;
  std::vector<uint8_t> padded(line + row_bytes_, kInputZero);
  uint8_t* inside = &padded[border * input_.channels];
  for (ptrdiff_t y = 0; y < output_.height; ++y) {
    for (ptrdiff_t row = 0; row < kernel_; ++row) {
      const ptrdiff_t source = y * stride_ + row - border;
      if (source < 0 || source >= input_.height) {
        std::memset(inside, kInputZero, line);
      } else {
        std::memcpy(inside, &input[source * line], line);
      }
      for (int word = 0; word < row_bytes_; word += kWord) {
        const uint8_t* from = &padded[word];
        uint8_t* to = patches + y * width * depth + row * row_bytes_ + word;
        for (ptrdiff_t x = 0; x < width; ++x) std::memcpy(to + x * depth, from + x * step, kWord);
      }
    }
  }
}

}  // namespace sonofold::nn
