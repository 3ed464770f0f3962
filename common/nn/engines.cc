#include "common/nn/engines.h"

#include "absl/log/log.h"
#include "common/base/plug_in.h"
#include "common/base/status.h"
#include "common/nn/int8/int8_network.h"

namespace sonofold::nn {

namespace {

int64_t (*read_gpu_memory)() = nullptr;

template <Engine kInt8>
std::unique_ptr<Network> MakeTunedNetwork(const Graph& graph, Weights weights) {
  if (IsQuantizable(graph)) return kInt8(graph, std::move(weights));
  LOG_FIRST_N(WARNING, 1) << "the int8 engine lacks some of this bundle's layers, so those "
                             "networks run on LibTorch, in fp32";
  return FindEngine({.name = "torch"}).value()(graph, std::move(weights));
}

}  // namespace

void EngineOptions::AddFlags(CommandLine& command) {
  command.Setting("--engine", &name, "int8 is the tuned engine, torch the fp32 reference");
  command.Choices("--engine", {"int8", "torch"});
  command.Setting("--device", &device, "cuda runs the networks on a GPU, with LibTorch");
  command.Choices("--device", {"cpu", "cuda"});
}

absl::StatusOr<Engine> FindEngine(const EngineOptions& options) {
  const bool gpu = options.device == "cuda";
  if (options.name != "torch" && !gpu) return &MakeTunedNetwork<MakeInt8Network>;
  ASSIGN_OR_RETURN(auto* const engine_of, LoadPlugIn<Engine(bool)>("torch", "SonofoldTorchEngine"));
  if (gpu) {
    ASSIGN_OR_RETURN(read_gpu_memory, LoadPlugIn<int64_t()>("torch", "SonofoldGpuMemory"));
  }
  if (const Engine engine = engine_of(gpu)) return engine;
  return absl::FailedPreconditionError("--device cuda: no GPU, or a LibTorch built without CUDA");
}

Engine DifferentiableEngine() { return &MakeTunedNetwork<MakeDifferentiableInt8Network>; }

int64_t GpuMemory() { return read_gpu_memory == nullptr ? 0 : read_gpu_memory(); }

}  // namespace sonofold::nn
