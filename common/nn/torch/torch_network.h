#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "common/nn/graph/network.h"

namespace sonofold::nn {

// The fp32 reference engine.
std::unique_ptr<Network> MakeTorchNetwork(const Graph& graph, Weights weights);

// The same on `device`: "cpu", "cuda" or "cuda:N".
std::unique_ptr<Network> MakeTorchNetworkOn(const std::string& device, const Graph& graph,
                                            const Weights& weights);

// Adds to `weights` the range of every convolution's output channels over `inputs`: whole input
// images, back to back. Quantising needs them.
void Calibrate(const Graph& graph, std::span<const uint8_t> inputs, Weights& weights);

}  // namespace sonofold::nn

// MakeTorchNetwork, for programs that load LibTorch only when they are asked to. With `gpu`,
// MakeHalfNetwork on CUDA, or null if there is no GPU.
extern "C" sonofold::nn::Engine SonofoldTorchEngine(bool gpu);

// For GpuMemory, likewise.
extern "C" int64_t SonofoldGpuMemory();
