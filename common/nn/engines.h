#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/base/command_line.h"
#include "common/nn/graph/network.h"

namespace sonofold::nn {

inline constexpr const char* kDefaultEngine = "int8";

void AddEngineFlag(CommandLine& command, std::string& name);
void AddDeviceFlag(CommandLine& command, std::string& device);

// `name` is one that AddEngineFlag takes. LibTorch is large and slow to load, so it is loaded only
// when named here, or for a graph that is not quantizable, such as the published networks. The
// device "cuda" always means LibTorch, and fails if that finds no GPU.
absl::StatusOr<Engine> FindEngine(const std::string& name, const std::string& device = "cpu");

// On the CPU. Its networks have a Gradient.
Engine DifferentiableEngine();

// The bytes that LibTorch has reserved on the GPU, or 0 if FindEngine was not asked for one.
int64_t GpuMemory();

}  // namespace sonofold::nn
