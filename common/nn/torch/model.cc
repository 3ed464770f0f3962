#include "common/nn/torch/model.h"

#include <ATen/Parallel.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/batch_norm.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/conv_transpose2d.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/reflection_pad2d.h>
#include <ATen/ops/upsample_bilinear2d.h>
#include <ATen/ops/upsample_nearest2d.h>
#include <c10/core/AutogradState.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include "common/nn/torch/depthwise.h"

namespace sonofold::nn {
namespace {

constexpr double kBatchNormMomentum = 0.05;

// LibTorch has no read-only tensors. Callers copy the view at once.
at::Tensor View(const void* data, at::IntArrayRef shape, at::ScalarType type) {
  return at::from_blob(const_cast<void*>(data), shape, type);
}

// A GPU fetches pinned memory by itself, so the threads that feed it do not wait for each other.
at::Tensor Sent(const at::Tensor& view, at::Device device) {
  return device.is_cpu() ? view.clone() : view.pin_memory().to(device);
}

at::Tensor Filter(const Conv& conv, const at::Tensor& x, const at::Tensor& kernel,
                  const at::Tensor& bias) {
  if (conv.transposed) return at::conv_transpose2d(x, kernel.transpose(0, 1), bias, conv.stride);
  if (conv.depthwise && !conv.unpadded && !bias.defined() && x.is_cpu() && x.requires_grad()) {
    return Depthwise(x, kernel, conv.stride);
  }
  return at::conv2d(x, kernel, bias, conv.stride, conv.unpadded ? 0 : conv.kernel / 2, 1,
                    conv.depthwise ? conv.channels : 1);
}

at::Tensor Activate(at::Tensor y, const Conv& conv, const std::vector<at::Tensor>& values) {
  if (conv.residual) y.add_(values[*conv.residual]);
  if (!conv.relu) return y;
  return conv.leak == 0 ? y.relu_() : at::leaky_relu_(y, conv.leak);
}

at::Tensor Join(const at::Tensor& x, const Concat& concat, const std::vector<at::Tensor>& values) {
  std::vector<at::Tensor> parts = {x};
  for (const Value other : concat.others) {
    at::Tensor& part = parts.emplace_back(values[other]);
    for (const int axis : {2, 3}) {
      if (part.size(axis) == x.size(axis)) continue;
      part = part.narrow(axis, (part.size(axis) - x.size(axis)) / 2, x.size(axis));
    }
    part = part.contiguous(at::MemoryFormat::ChannelsLast);
  }
  return at::cat(parts, 1);
}

at::Tensor Drop(const at::Tensor& x, double rate, const at::Generator& generator) {
  return x * (at::rand(x.sizes(), generator, x.device()) >= rate) / (1 - rate);
}

at::Tensor NormalizeResponses(const at::Tensor& x, int64_t span) {
  const at::Tensor pixels = x.permute({0, 2, 3, 1});
  const at::Tensor neighbours = x.new_ones({x.size(1), x.size(1)}).triu(-span / 2).tril(span / 2);
  const at::Tensor root = (1 + (0.01 * pixels).square().matmul(neighbours) / span).rsqrt();
  return (pixels * root * root.sqrt()).permute({0, 3, 1, 2});  // To the power of -0.75.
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
  for (const auto& [name, tensor] : tensors)
    weights[name] = {tensor.sizes().vec(), Flatten(tensor)};
  return weights;
}

std::vector<float> Flatten(const at::Tensor& tensor) {
  const at::Tensor plain = tensor.detach().cpu().contiguous();
  const auto* first = plain.const_data_ptr<float>();
  return {first, first + plain.numel()};
}

at::Tensor CopyTo(at::Device device, std::span<const float> values) {
  return Sent(View(values.data(), std::ssize(values), at::kFloat), device);
}

at::Tensor InputBytes(std::span<const uint8_t> bytes, const Shape& shape, at::Device device) {
  const int64_t count = std::ssize(bytes) / shape.size();
  return Sent(View(bytes.data(), {count, shape.height, shape.width, shape.channels}, at::kByte),
              device);
}

at::Tensor RealValues(const at::Tensor& bytes, at::ScalarType precision) {
  return bytes.to(precision).sub_(kInputZero).mul_(kInputScale).permute({0, 3, 1, 2});
}

at::Tensor InputBatch(std::span<const uint8_t> bytes, const Shape& shape, at::Device device) {
  return RealValues(InputBytes(bytes, shape, device), at::kFloat);
}

at::Tensor Convolve(const std::string& name, const Conv& conv, const TorchTensors& tensors,
                    const at::Tensor& x) {
  const auto tensor = [&](const char* suffix) { return tensors.at(name + suffix); };
  const at::Tensor kernel = tensor(kKernel).to(x.scalar_type());
  if (!conv.batch_norm) return Filter(conv, x, kernel, tensor(kBias).to(x.scalar_type()));
  return at::batch_norm(Filter(conv, x, kernel, {}), tensor(kGain), tensor(kBias), tensor(kMean),
                        tensor(kVariance), /*training=*/tensor(kKernel).requires_grad(),
                        kBatchNormMomentum, kBatchNormEpsilon, /*cudnn_enabled=*/true);
}

at::Tensor Resized(const at::Tensor& x, int64_t side) {
  if (x.size(2) == side && x.size(3) == side) return x;
  return at::upsample_bilinear2d(x, {side, side}, /*align_corners=*/false);
}

at::ScalarType StepPrecision(at::Device device) {
  return device.is_cuda() || __builtin_cpu_supports("avx512bf16") ? at::kBFloat16 : at::kFloat;
}

std::vector<at::Tensor> Forward(const Graph& graph, const TorchTensors& tensors, at::Tensor input,
                                const std::optional<at::Generator>& dropout) {
  std::vector<at::Tensor> values = {std::move(input)};
  for (const Layer& layer : graph.layers) {
    const at::Tensor x = values[layer.input];
    values.push_back(std::visit(
        ByKind{[&](const Conv& conv) {
                 return Activate(Convolve(layer.name, conv, tensors, x), conv, values);
               },
               [&](Upsample) { return at::upsample_nearest2d(x, {2 * x.size(2), 2 * x.size(3)}); },
               [&](MaxPool pool) {
                 return at::max_pool2d(x, pool.kernel, pool.stride, (pool.kernel - 1) / 2);
               },
               [&](const Concat& concat) { return Join(x, concat, values); },
               [&](Dropout how) { return dropout ? Drop(x, how.rate, *dropout) : x; },
               [&](MirrorPad pad) {
                 return at::reflection_pad2d(x, std::vector<int64_t>(4, pad.border));
               },
               [&](ResponseNorm norm) { return NormalizeResponses(x, norm.span); },
               [&](GlobalMean) { return x.mean({2, 3}, /*keepdim=*/true); }},
        layer.op));
  }
  return values;
}

void UseOneThread() {
  if (at::get_num_threads() != 1) at::set_num_threads(1);
}

at::Device UseDevice(const std::string& device) {
  UseOneThread();
  const at::Device chosen(device);
  if (chosen.is_cpu()) return chosen;
  // Otherwise one thread would launch every network's backward pass.
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
  const c10::impl::VirtualGuardImpl runtime(chosen.type());
  thread_local const c10::Stream stream = runtime.getNewStream(chosen);
  runtime.exchangeStream(stream);
  return chosen;
}

}  // namespace sonofold::nn
