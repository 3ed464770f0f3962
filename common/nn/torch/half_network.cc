#include "common/nn/torch/half_network.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>
#include <c10/core/InferenceMode.h>
#include <c10/core/StreamGuard.h>
#ifdef SONOFOLD_CUDA
#include <ATen/cuda/CUDAGraph.h>
#endif

#include <algorithm>
#include <stdexcept>

#include "common/nn/graph/batcher.h"
#include "common/nn/graph/passes.h"
#include "common/nn/torch/model.h"
#include "common/nn/torch/torch_network.h"

namespace sonofold::nn {
namespace {

constexpr int kMaxBatch = 8;
constexpr double kTolerance = 0.05;  // Of a logit: this much, and as large a share of it.

// `work`, which keeps to the current stream and to the same buffers, as one launch.
std::function<void()> Record(const std::function<void()>& work, const c10::Stream& stream) {
  work();  // cuDNN chooses its algorithms, which it cannot do while it is being recorded.
  stream.synchronize();
#ifdef SONOFOLD_CUDA
  if (stream.device().is_cuda()) {
    const auto graph = std::make_shared<at::cuda::CUDAGraph>();
    graph->capture_begin({}, cudaStreamCaptureModeThreadLocal);
    work();
    graph->capture_end();
    return [graph] { graph->replay(); };
  }
#endif
  return work;
}

// The buffers of one batch size, and the run between those on the device.
struct Lane {
  at::Tensor host_bytes, bytes, logits, host_logits;
  std::function<void()> run;
};

class HalfNetwork final : public Network {
 public:
  HalfNetwork(const Graph& graph, Weights weights, at::Device device)
      : graph_(graph),
        stream_(c10::impl::VirtualGuardImpl(device.type()).getNewStream(device)),
        batcher_(kMaxBatch, [this](Batcher::Inputs inputs) { return RunBatch(inputs); }) {
    Random random(1);
    std::vector<uint8_t> noise(graph.input.size());
    for (uint8_t& byte : noise) byte = random.Between(96, 160);
    const at::Tensor expected = at::tensor(MakeTorchNetwork(graph, weights)->Run(noise));
    FoldBatchNorms(graph_, weights);

    static absl::Mutex recording;  // CUDA records one graph at a time.
    const absl::MutexLock lock(recording);
    const c10::InferenceMode no_gradients;
    const c10::StreamGuard on_stream(stream_);
    tensors_ = ToTorch(weights, stream_.device());
    for (auto& [name, tensor] : tensors_) tensor = tensor.to(at::kHalf);
    for (int size = 1; size <= kMaxBatch; size *= 2) {
      lanes_[size] = NewLane(size);
      const std::vector<std::span<const uint8_t>> inputs(size, noise);
      if (!at::tensor(RunBatch(inputs).back()).allclose(expected, kTolerance, kTolerance)) {
        throw std::runtime_error("in half precision, a network disagrees with the reference");
      }
    }
  }

  std::vector<float> Run(std::span<const uint8_t> input) const override {
    return batcher_.Run(input);
  }

 private:
  Lane NewLane(int64_t size) const {
    const Shape& shape = graph_.input;
    const auto host = at::TensorOptions().pinned_memory(stream_.device().is_cuda());
    Lane lane{at::empty({size, shape.height, shape.width, shape.channels}, host.dtype(at::kByte))
                  .zero_()};
    lane.bytes = lane.host_bytes.to(stream_.device());
    lane.host_logits =
        at::empty({size, InferShapes(graph_).value().back().size()}, host.dtype(at::kFloat));
    lane.logits = lane.host_logits.to(stream_.device());
    lane.run = Record(
        [this, bytes = lane.bytes, logits = lane.logits] {
          logits.copy_(Forward(graph_, tensors_, RealValues(bytes, at::kHalf)).back().flatten(1));
        },
        stream_);
    return lane;
  }

  // Rows that a batch leaves over hold earlier images, whose logits nobody reads.
  std::vector<std::vector<float>> RunBatch(Batcher::Inputs inputs) const {
    UseOneThread();
    const c10::InferenceMode no_gradients;
    const c10::StreamGuard on_stream(stream_);
    const Lane& lane = lanes_.lower_bound(inputs.size())->second;
    auto* next = lane.host_bytes.data_ptr<uint8_t>();
    for (const std::span<const uint8_t> input : inputs) next = std::ranges::copy(input, next).out;
    lane.bytes.copy_(lane.host_bytes, /*non_blocking=*/true);
    lane.run();
    lane.host_logits.copy_(lane.logits, /*non_blocking=*/true);
    stream_.synchronize();

    std::vector<std::vector<float>> logits(inputs.size());
    const auto* row = lane.host_logits.const_data_ptr<float>();
    for (std::vector<float>& one : logits) {
      one.assign(row, row + lane.host_logits.size(1));
      row += one.size();
    }
    return logits;
  }

  Graph graph_;
  c10::Stream stream_;
  TorchTensors tensors_;
  std::map<size_t, Lane> lanes_;
  mutable Batcher batcher_;
};

}  // namespace

std::unique_ptr<Network> MakeHalfNetwork(const Graph& graph, Weights weights,
                                         const std::string& device) {
  return std::make_unique<HalfNetwork>(graph, std::move(weights), at::Device(device));
}

}  // namespace sonofold::nn
