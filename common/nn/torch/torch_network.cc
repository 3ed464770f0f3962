#include "common/nn/torch/torch_network.h"

#include <ATen/ops/cat.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/InferenceMode.h>

#include "common/nn/torch/fit.h"
#include "common/nn/torch/half_network.h"
#include "common/nn/torch/model.h"

namespace sonofold::nn {
namespace {

// A range holds this share of the images whole. The rest are clipped, so that one odd image does
// not coarsen the steps for all.
constexpr double kCoverage = 0.98;

class TorchNetwork final : public Network {
 public:
  TorchNetwork(Graph graph, const Weights& weights, std::string device = "cpu")
      : graph_(std::move(graph)),
        device_(std::move(device)),
        tensors_(ToTorch(weights, UseDevice(device_))) {}

  std::vector<float> Run(std::span<const uint8_t> input) const override {
    const c10::InferenceMode no_gradients;
    return Flatten(Values(input).back());
  }

  std::vector<float> Gradient(std::span<const uint8_t> input) const override {
    const at::Tensor values =
        InputBatch(input, graph_.input, UseDevice(device_)).detach().requires_grad_();
    Forward(graph_, tensors_, values).back().mean().backward();
    return Flatten(values.grad().permute({0, 2, 3, 1}));
  }

  std::vector<at::Tensor> Values(std::span<const uint8_t> input) const {
    return Forward(graph_, tensors_, InputBatch(input, graph_.input, UseDevice(device_)));
  }

 private:
  Graph graph_;
  std::string device_;
  TorchTensors tensors_;
};

std::unique_ptr<Network> MakeCudaNetwork(const Graph& graph, Weights weights) {
  return MakeHalfNetwork(graph, std::move(weights), "cuda");
}

}  // namespace

std::unique_ptr<Network> MakeTorchNetwork(const Graph& graph, Weights weights) {
  return std::make_unique<TorchNetwork>(graph, std::exchange(weights, {}));
}

std::unique_ptr<Network> MakeTorchNetworkOn(const std::string& device, const Graph& graph,
                                            const Weights& weights) {
  return std::make_unique<TorchNetwork>(graph, weights, device);
}

void Calibrate(const Graph& graph, std::span<const uint8_t> inputs, Weights& weights) {
  const TorchNetwork network(graph, weights);
  const size_t batch_bytes = 16 * graph.input.size();
  std::map<std::string, std::vector<at::Tensor>> extremes;  // An image a row, a channel a column.
  for (size_t at = 0; at < inputs.size(); at += batch_bytes) {
    const std::vector<at::Tensor> values =
        network.Values(inputs.subspan(at, std::min(batch_bytes, inputs.size() - at)));
    for (size_t i = 0; i < graph.layers.size(); ++i) {
      if (!std::holds_alternative<Conv>(graph.layers[i].op)) continue;
      extremes[graph.layers[i].name + kLow].push_back(values[i + 1].amin({2, 3}));
      extremes[graph.layers[i].name + kHigh].push_back(values[i + 1].amax({2, 3}));
    }
  }
  TorchTensors ranges;
  for (const auto& [name, rows] : extremes) {
    ranges[name] = at::cat(rows).quantile(name.ends_with(kHigh) ? kCoverage : 1 - kCoverage, 0);
  }
  for (auto& [name, range] : FromTorch(ranges)) weights[name] = std::move(range);
}

}  // namespace sonofold::nn

sonofold::nn::Engine SonofoldTorchEngine(bool gpu) {
  namespace nn = sonofold::nn;
  if (!gpu) return &nn::MakeTorchNetwork;
  return nn::CheckDevice("cuda").ok() ? &nn::MakeCudaNetwork : nullptr;
}

int64_t SonofoldGpuMemory() {
  c10::DeviceAllocator* allocator = c10::getDeviceAllocator(c10::DeviceType::CUDA);
  return allocator->initialized() ? allocator->getDeviceStats(0).reserved_bytes[0].current : 0;
}
