#include "common/nn/torch/model.h"

#include <ATen/Parallel.h>
#include <ATen/ops/batch_norm.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/upsample_nearest2d.h>

namespace sonofold::nn {
namespace {

constexpr double kBatchNormMomentum = 0.05;

// LibTorch has no read-only tensors. Callers copy the view at once.
at::Tensor View(const void* data, at::IntArrayRef shape, at::ScalarType type) {
  return at::from_blob(const_cast<void*>(data), shape, type);
}

at::Tensor Convolve(const Layer& layer, const Conv& conv, const TorchTensors& tensors,
                    const std::vector<at::Tensor>& values) {
  const auto tensor = [&](const char* suffix) { return tensors.at(layer.name + suffix); };
  const int64_t stride = conv.stride;
  const int64_t padding = conv.kernel / 2;
  at::Tensor y = at::conv2d(values[layer.input], tensor(kKernel),
                            conv.batch_norm ? at::Tensor() : tensor(kBias), {stride, stride},
                            {padding, padding}, {1, 1}, conv.depthwise ? conv.channels : 1);
  if (conv.batch_norm) {
    y = at::batch_norm(y, tensor(kGain), tensor(kBias), tensor(kMean), tensor(kVariance),
                       /*training=*/tensor(kKernel).requires_grad(), kBatchNormMomentum,
                       kBatchNormEpsilon, /*cudnn_enabled=*/true);
  }
  if (conv.residual) y.add_(values[*conv.residual]);
  return conv.relu ? y.relu_() : y;
}

}  // namespace

TorchTensors ToTorch(const Weights& weights, at::Device device) {
  TorchTensors tensors;
  for (const auto& [name, tensor] : weights) {
    const auto layout =
        tensor.shape.size() == 4 ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous;
    tensors[name] = View(tensor.values.data(), tensor.shape, at::kFloat).clone(layout).to(device);
  }
  return tensors;
}

Weights FromTorch(const TorchTensors& tensors) {
  Weights weights;
  for (const auto& [name, tensor] : tensors) {
    const at::Tensor plain = tensor.detach().cpu().contiguous();
    const auto* values = plain.const_data_ptr<float>();
    weights[name] = {plain.sizes().vec(), {values, values + plain.numel()}};
  }
  return weights;
}

at::Tensor InputBatch(std::span<const uint8_t> bytes, const Shape& shape, at::Device device) {
  const int64_t count = std::ssize(bytes) / shape.size();
  return View(bytes.data(), {count, shape.height, shape.width, shape.channels}, at::kByte)
      .to(device, at::kFloat)
      .sub_(kInputZero)
      .mul_(kInputScale)
      .permute({0, 3, 1, 2});
}

std::vector<at::Tensor> Forward(const Graph& graph, const TorchTensors& tensors, at::Tensor input) {
  std::vector<at::Tensor> values = {std::move(input)};
  for (const Layer& layer : graph.layers) {
    if (const auto* conv = std::get_if<Conv>(&layer.op)) {
      values.push_back(Convolve(layer, *conv, tensors, values));
    } else {
      const at::Tensor& x = values[layer.input];
      values.push_back(at::upsample_nearest2d(x, {2 * x.size(2), 2 * x.size(3)}));
    }
  }
  return values;
}

void UseOneThread() {
  if (at::get_num_threads() != 1) at::set_num_threads(1);
}

}  // namespace sonofold::nn
