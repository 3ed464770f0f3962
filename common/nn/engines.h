#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/base/command_line.h"
#include "common/nn/graph/network.h"

namespace sonofold::nn {

inline constexpr const char* kDefaultEngine = "onednn";

void AddEngineFlag(CommandLine& command, std::string& name);

// "onednn" or "torch". LibTorch is large and slow to load, so it is loaded only when named here.
absl::StatusOr<Engine> FindEngine(const std::string& name);

}  // namespace sonofold::nn
