#include "common/nn/onednn/onednn_network.h"

#include <omp.h>

#include <algorithm>
#include <cstring>
#include <dnnl.hpp>
#include <unordered_map>

#include "absl/synchronization/mutex.h"
#include "common/nn/graph/passes.h"
#include "common/nn/graph/patches.h"
#include "common/nn/onednn/memory_plan.h"

namespace sonofold::nn {
namespace {

using Description = dnnl::memory::desc;
using Layout = dnnl::memory::format_tag;
using Type = dnnl::memory::data_type;
using Arguments = std::unordered_map<int, dnnl::memory>;

const dnnl::engine& Cpu() {
  static const dnnl::engine kCpu(dnnl::engine::kind::cpu, 0);
  return kCpu;
}

dnnl::memory Filled(const Description& description, const void* values) {
  dnnl::memory memory(description, Cpu());
  std::memcpy(memory.get_data_handle(), values, description.get_size());
  return memory;
}

// One layer, compiled.
struct Step {
  dnnl::primitive primitive;
  Arguments constants;
  Description scratchpad;
  Value input = 0;
  std::optional<Value> residual;
};

dnnl::primitive_attr OwnScratchpad() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

Step CompileUpsample(const Description& input, const Description& output) {
  const dnnl::resampling_forward::primitive_desc plan(Cpu(), dnnl::prop_kind::forward_inference,
                                                      dnnl::algorithm::resampling_nearest, input,
                                                      output, OwnScratchpad());
  return {.primitive = dnnl::resampling_forward(plan), .scratchpad = plan.scratchpad_desc()};
}

Step CompileConv(const Conv& conv, const QuantizedConv& numbers, const Description& input,
                 const Description& output) {
  const Description per_channel({conv.channels}, Type::f32, Layout::x);
  Step step{.constants = {{DNNL_ARG_BIAS, Filled(per_channel, numbers.bias.data())},
                          {DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS,
                           Filled(per_channel, numbers.scale.data())}},
            .residual = conv.residual};
  dnnl::primitive_attr attributes = OwnScratchpad();
  attributes.set_scales_mask(DNNL_ARG_WEIGHTS, conv.depthwise ? 0b11 : 0b1);
  if (numbers.input_zero != 0) {
    attributes.set_zero_points_mask(DNNL_ARG_SRC, 0);
    step.constants[DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC] =
        Filled({{1}, Type::s32, Layout::x}, &numbers.input_zero);
  }
  if (conv.residual) {
    dnnl::post_ops sum;  // Adds what the output already holds.
    sum.append_sum(numbers.residual_scale);
    attributes.set_post_ops(sum);
  }

  const int64_t k = conv.kernel;
  const Description plain =
      conv.depthwise
          ? Description({conv.channels, 1, 1, k, k}, Type::s8, Layout::goihw)
          : Description({conv.channels, input.get_dims()[1], k, k}, Type::s8, Layout::oihw);
  const dnnl::convolution_forward::primitive_desc plan(
      Cpu(), dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, input,
      {plain.get_dims(), Type::s8, Layout::any}, per_channel, output, {conv.stride, conv.stride},
      {k / 2, k / 2}, {k / 2, k / 2}, attributes);

  dnnl::memory kernel = Filled(plain, numbers.kernel.data());
  dnnl::memory packed(plan.weights_desc(), Cpu());
  dnnl::stream stream(Cpu());
  dnnl::reorder(kernel, packed).execute(stream, kernel, packed);
  stream.wait();
  step.constants[DNNL_ARG_WEIGHTS] = packed;
  step.primitive = dnnl::convolution_forward(plan);
  step.scratchpad = plan.scratchpad_desc();
  return step;
}

// The buffers of one run, already bound to every step.
struct Workspace {
  dnnl::stream stream{Cpu()};
  dnnl::memory buffer;
  std::vector<dnnl::memory> values;
  std::vector<dnnl::memory> scratchpads;
  std::vector<std::vector<dnnl_exec_arg_t>> arguments;  // The C++ API would rebuild these each run.
};

class OneDnnNetwork final : public Network {
 public:
  OneDnnNetwork(const Graph& graph, const std::vector<QuantizedConv>& numbers,
                std::optional<Patches> patches)
      : patches_(patches) {
    const std::vector<Shape> shapes = InferShapes(graph).value();
    std::vector<size_t> sizes;
    for (const Shape& shape : shapes) {
      values_.emplace_back(dnnl::memory::dims{1, shape.channels, shape.height, shape.width},
                           &shape == &shapes.back() ? Type::f32 : Type::u8, Layout::nhwc);
      sizes.push_back(values_.back().get_size());
    }
    plan_ = PlanMemory(graph, sizes);
    for (size_t i = 0; i < graph.layers.size(); ++i) {
      const Layer& layer = graph.layers[i];
      const auto* conv = std::get_if<Conv>(&layer.op);
      steps_.push_back(conv == nullptr
                           ? CompileUpsample(values_[layer.input], values_[i + 1])
                           : CompileConv(*conv, numbers[i], values_[layer.input], values_[i + 1]));
      steps_.back().input = layer.input;
    }
  }

  std::vector<float> Run(std::span<const uint8_t> input) const override {
    omp_set_num_threads(1);
    std::unique_ptr<Workspace> workspace = Borrow();
    const auto bytes = [&](size_t value) { return workspace->values[value].get_data_handle(); };
    if (patches_) {
      patches_->Gather(input, static_cast<uint8_t*>(bytes(0)));
    } else {
      std::memcpy(bytes(0), input.data(), input.size());
    }
    for (size_t i = 0; i < steps_.size(); ++i) {
      const Step& step = steps_[i];
      if (step.residual) {
        std::memcpy(bytes(i + 1), bytes(*step.residual), values_[i + 1].get_size());
      }
      const std::vector<dnnl_exec_arg_t>& arguments = workspace->arguments[i];
      dnnl::error::wrap_c_api(
          dnnl_primitive_execute(step.primitive.get(), workspace->stream.get(),
                                 static_cast<int>(arguments.size()), arguments.data()),
          "a layer failed");
    }
    workspace->stream.wait();
    const auto* first = static_cast<const float*>(bytes(steps_.size()));
    const dnnl::memory::dims shape = values_.back().get_dims();
    std::vector<float> logits(first, first + shape[2] * shape[3]);
    const absl::MutexLock lock(mutex_);
    idle_.push_back(std::move(workspace));
    return logits;
  }

 private:
  // There are never more workspaces than there have been runs at once.
  std::unique_ptr<Workspace> Borrow() const {
    const absl::MutexLock lock(mutex_);
    if (idle_.empty()) return NewWorkspace();
    std::unique_ptr<Workspace> workspace = std::move(idle_.back());
    idle_.pop_back();
    return workspace;
  }

  std::unique_ptr<Workspace> NewWorkspace() const {
    size_t scratchpad_size = 0;
    for (const Step& step : steps_) {
      scratchpad_size = std::max(scratchpad_size, step.scratchpad.get_size());
    }
    auto workspace = std::make_unique<Workspace>();
    const auto total = static_cast<int64_t>(plan_.size + scratchpad_size);
    workspace->buffer = dnnl::memory({{total}, Type::u8, Layout::x}, Cpu());
    auto* base = static_cast<uint8_t*>(workspace->buffer.get_data_handle());
    for (size_t i = 0; i < values_.size(); ++i) {
      workspace->values.emplace_back(values_[i], Cpu(), base + plan_.offsets[i]);
    }
    for (size_t i = 0; i < steps_.size(); ++i) {
      const Step& step = steps_[i];
      workspace->scratchpads.emplace_back(step.scratchpad, Cpu(), base + plan_.size);
      workspace->arguments.push_back({{DNNL_ARG_SRC, workspace->values[step.input].get()},
                                      {DNNL_ARG_DST, workspace->values[i + 1].get()},
                                      {DNNL_ARG_SCRATCHPAD, workspace->scratchpads[i].get()}});
      for (const auto& [role, constant] : step.constants) {
        workspace->arguments[i].push_back({role, constant.get()});
      }
    }
    return workspace;
  }

  std::optional<Patches> patches_;
  std::vector<Description> values_;
  std::vector<Step> steps_;
  MemoryPlan plan_;
  mutable absl::Mutex mutex_;
  mutable std::vector<std::unique_ptr<Workspace>> idle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<Network> MakeOneDnnNetwork(const Graph& graph, const Weights& weights) {
  omp_set_num_threads(1);  // oneDNN plans for the thread count that it finds now.
  Graph folded_graph = graph;
  Weights folded = weights;
  FoldBatchNorms(folded_graph, folded);
  EqualizeChannels(folded_graph, folded);
  const std::optional<Patches> patches = Patches::Adopt(folded_graph, folded);
  return std::make_unique<OneDnnNetwork>(folded_graph, Quantize(folded_graph, folded), patches);
}

}  // namespace sonofold::nn
