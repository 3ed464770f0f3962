#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/base/command_line.h"
#include "common/nn/graph/network.h"

namespace sonofold::nn {

struct EngineOptions {
  std::string name = "int8";   // Or "torch".
  std::string device = "cpu";  // Or "cuda", which always means LibTorch.

  void AddFlags(CommandLine& command);
};

// LibTorch is large and slow to load, so it is loaded only when asked for here, or for a graph that
// is not quantizable, such as the published networks. Fails if "cuda" finds no GPU.
absl::StatusOr<Engine> FindEngine(const EngineOptions& options);

// On the CPU. Its networks have a Gradient.
Engine DifferentiableEngine();

// The bytes that LibTorch has reserved on the GPU, or 0 if FindEngine was not asked for one.
int64_t GpuMemory();

}  // namespace sonofold::nn
