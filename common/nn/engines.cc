#include "common/nn/engines.h"

#include <dlfcn.h>

#include "common/base/files.h"
#include "common/base/status.h"
#include "common/nn/onednn/onednn_network.h"

namespace sonofold::nn {

void AddEngineFlag(CommandLine& command, std::string& name) {
  command.Setting("--engine", &name, "onednn is the tuned int8 path, torch the fp32 reference");
  command.Choices("--engine", {"onednn", "torch"});
}

absl::StatusOr<Engine> FindEngine(const std::string& name) {
  if (name == "onednn") return &MakeOneDnnNetwork;
  if (name != "torch") return Invalid("there is no engine '", name, "'");
  void* library = dlopen(ShippedPath("lib/libsonofold_torch.so").c_str(), RTLD_LAZY);
  void* entry = library == nullptr ? nullptr : dlsym(library, "SonofoldTorchEngine");
  if (entry == nullptr) {
    return absl::FailedPreconditionError(absl::StrCat("cannot load LibTorch: ", dlerror()));
  }
  return reinterpret_cast<Engine (*)()>(entry)();
}

}  // namespace sonofold::nn
