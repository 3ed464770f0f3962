#include "common/nn/int8/int8_network.h"

#include <algorithm>
#include <cstring>

#include "absl/functional/function_ref.h"
#include "common/nn/graph/passes.h"
#include "common/nn/int8/convolution.h"
#include "common/nn/int8/gradient.h"
#include "common/nn/int8/memory_plan.h"

namespace sonofold::nn {
namespace {

struct Doubling {
  Plane input;
  Plane output;
};

using Step = std::variant<Convolution, Doubling>;

// Lays out the window, and the weights to match. `weights` is in the order of KernelShape.
void Pack(int kernel, std::span<const int8_t> weights, Convolution& c) {
  const int inputs = c.depthwise ? 1 : c.input.shape.channels;
  const int inputs_a_block = c.depthwise ? 1 : c.input.pixel_bytes;
  const int words_a_row = DivideUp(kernel * inputs_a_block, kWord);
  const int lanes = c.output.pixel_bytes;
  for (int input = 0; input < inputs; input += inputs_a_block) {
    for (int y = -kernel / 2; y <= kernel / 2; ++y) {
      for (int word = 0; word < words_a_row; ++word) {
        c.window.push_back(c.input.At(input, y, -kernel / 2) - c.input.At(0, 0, 0) +
                           word * kWord * (c.input.pixel_bytes / inputs_a_block));
      }
    }
  }
  std::vector<size_t> places;  // Of the first channel's weights. The others' lie alike.
  for (int input = 0; input < inputs; ++input) {
    for (int tap = 0; tap < kernel * kernel; ++tap) {
      const size_t row = input / inputs_a_block * kernel + tap / kernel;
      const int along = tap % kernel * inputs_a_block + input % inputs_a_block;
      places.push_back((row * words_a_row + along / kWord) * lanes * kWord + along % kWord);
    }
  }
  const size_t block_bytes = c.window.size() * lanes * kWord;
  c.weights.resize(c.output.blocks() * block_bytes);
  const int8_t* weight = weights.data();
  for (int channel = 0; channel < c.output.shape.channels; ++channel) {
    int8_t* first = &c.weights[channel / lanes * block_bytes + channel % lanes * kWord];
    if (kernel == 1 && inputs_a_block % kWord == 0 && inputs % kWord == 0) {  // As most are.
      for (int i = 0; i < inputs; i += kWord, weight += kWord) {
        std::memcpy(first + places[i], weight, kWord);
      }
    } else {
      for (const size_t place : places) first[place] = *weight++;
    }
  }
}

Convolution Compile(const Conv& conv, const QuantizedConv& numbers,
                    const std::vector<Plane>& planes, Value input, Value output) {
  const auto in_whole_blocks = [&]<typename T>(const std::vector<T>& values) {
    hwy::AlignedVector<T> padded(planes[output].blocks() * planes[output].pixel_bytes);
    std::ranges::copy(values, padded.begin());
    return padded;
  };
  Convolution c{.input = planes[input],
                .output = planes[output],
                .stride = conv.stride,
                .depthwise = conv.depthwise,
                .start = in_whole_blocks(numbers.start),
                .scale = in_whole_blocks(numbers.scale),
                .bias = in_whole_blocks(numbers.bias),
                .residual_scale = numbers.residual_scale};
  if (conv.residual) c.residual = planes[*conv.residual];
  if (conv.kernel > 1) c.padding = numbers.padding;
  Pack(conv.kernel, numbers.kernel, c);
  return c;
}

void FillBorder(const Plane& plane, uint8_t padding, uint8_t* buffer) {
  const ptrdiff_t inside = plane.shape.width * plane.pixel_bytes;
  const ptrdiff_t next_row = plane.row_bytes();
  uint8_t* from = buffer + plane.start;
  for (int channel = 0; channel < plane.shape.channels; channel += plane.pixel_bytes) {
    uint8_t* row = buffer + plane.At(channel, 0, 0);
    for (int y = 0; y < plane.shape.height; ++y, row += next_row) {
      std::fill(from, row, padding);
      from = row + inside;
    }
  }
  std::fill(from, buffer + plane.start + plane.bytes(), padding);
}

void Double(const Plane& input, const Plane& output, uint8_t* buffer) {
  constexpr int kWidestPixel = 16;  // Copying too much is quicker, and the next pixel mends it.
  const int pixel = input.pixel_bytes;
  for (int channel = 0; channel < output.shape.channels; channel += pixel) {
    for (int y = 0; y < output.shape.height; ++y) {
      const uint8_t* from = buffer + input.At(channel, y / 2, 0);
      uint8_t* to = buffer + output.At(channel, y, 0);
      for (int x = 0, width = output.shape.width; x < width; ++x) {
        std::memcpy(to + x * pixel, from + x / 2 * pixel, kWidestPixel);
      }
    }
  }
}

std::vector<uint8_t> ChannelsLast(const Plane& plane, const uint8_t* buffer) {
  const auto [channels, height, width] = plane.shape;
  std::vector<uint8_t> bytes(plane.shape.size());
  for (int channel = 0; channel < channels; channel += plane.pixel_bytes) {
    for (int y = 0; y < height; ++y) {
      const uint8_t* row = buffer + plane.At(channel, y, 0);
      for (int x = 0; x < width; ++x) {
        std::copy_n(row + x * plane.pixel_bytes, std::min(plane.pixel_bytes, channels - channel),
                    &bytes[(y * width + x) * channels + channel]);
      }
    }
  }
  return bytes;
}

class Int8Network : public Network {
 public:
  Int8Network(InstructionSet instructions, const Graph& graph,
              const std::vector<QuantizedConv>& numbers)
      : instructions_(instructions), plan_(PlanMemory(graph, instructions.lanes)) {
    for (Value output = 1; output < std::ssize(plan_.planes); ++output) {
      const Layer& layer = graph.layers[output - 1];
      if (const auto* conv = std::get_if<Conv>(&layer.op)) {
        steps_.emplace_back(Compile(*conv, numbers[output - 1], plan_.planes, layer.input, output));
      } else {
        steps_.emplace_back(Doubling{plan_.planes[layer.input], plan_.planes[output]});
      }
    }
  }

  std::vector<float> Run(std::span<const uint8_t> input) const override {
    return Trace(input, [](size_t, const Plane&, const uint8_t*) {});
  }

 protected:
  // `watch` sees each layer's output, before a later one can take its room.
  std::vector<float> Trace(
      std::span<const uint8_t> input,
      absl::FunctionRef<void(size_t layer, const Plane&, const uint8_t* buffer)> watch) const {
    // One for all the networks that a thread runs, so that it stays in that core's cache.
    thread_local hwy::AlignedVector<uint8_t> memory;
    memory.resize(std::max(std::ssize(memory), plan_.bytes));
    uint8_t* buffer = memory.data();

    const Plane& first = plan_.planes.front();
    const size_t row = first.shape.width * first.pixel_bytes;
    for (int y = 0; y < first.shape.height; ++y) {
      std::memcpy(buffer + first.At(0, y, 0), &input[y * row], row);
    }
    std::vector<float> logits(plan_.planes.back().shape.size() + kMaxTile);
    for (const Step& step : steps_) {
      std::visit(ByKind{[&](const Convolution& c) {
                          if (c.padding) FillBorder(c.input, *c.padding, buffer);
                          instructions_.convolve(c, buffer,
                                                 &step == &steps_.back() ? logits.data() : nullptr);
                        },
                        [&](const Doubling& d) { Double(d.input, d.output, buffer); }},
                 step);
      const size_t layer = &step - steps_.data();
      watch(layer, plan_.planes[layer + 1], buffer);
    }
    logits.resize(logits.size() - kMaxTile);
    return logits;
  }

 private:
  InstructionSet instructions_;
  MemoryPlan plan_;
  std::vector<Step> steps_;
};

class DifferentiableNetwork final : public Int8Network {
 public:
  DifferentiableNetwork(InstructionSet instructions, Graph graph,
                        std::vector<QuantizedConv> numbers)
      : Int8Network(instructions, graph, numbers),
        graph_(std::move(graph)),
        numbers_(std::move(numbers)) {}

  std::vector<float> Gradient(std::span<const uint8_t> input) const override {
    ReluOutputs outputs(graph_.layers.size());
    Trace(input, [&](size_t layer, const Plane& plane, const uint8_t* buffer) {
      const auto* conv = std::get_if<Conv>(&graph_.layers[layer].op);
      if (conv != nullptr && conv->relu) outputs[layer] = ChannelsLast(plane, buffer);
    });
    return Backpropagate(graph_, numbers_, outputs);
  }

 private:
  Graph graph_;
  std::vector<QuantizedConv> numbers_;
};

template <typename Kind>
std::unique_ptr<Network> Make(InstructionSet instructions, Graph graph, Weights weights) {
  FoldBatchNorms(graph, weights);
  EqualizeChannels(graph, weights);
  return std::make_unique<Kind>(instructions, graph, Quantize(graph, weights));
}

}  // namespace

std::unique_ptr<Network> MakeDifferentiableInt8Network(const Graph& graph, Weights weights) {
  return Make<DifferentiableNetwork>(InstructionSets().front(), graph, std::move(weights));
}

std::unique_ptr<Network> MakeInt8Network(const Graph& graph, Weights weights) {
  static const InstructionSet kFastest = InstructionSets().front();
  return MakeInt8NetworkOn(kFastest, graph, std::move(weights));
}

std::unique_ptr<Network> MakeInt8NetworkOn(InstructionSet instructions, Graph graph,
                                           Weights weights) {
  return Make<Int8Network>(instructions, std::move(graph), std::move(weights));
}

}  // namespace sonofold::nn
