// The safetensors file format: a length, a JSON index, then the raw numbers. It holds no code.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/nn/graph/weights.h"

namespace sonofold::nn {

enum class KernelPrecision : uint8_t { kHalf, kSingle };

// Per-channel tensors are always written in single precision: a variance can leave fp16's range.
std::string EncodeSafetensors(const Weights& weights, KernelPrecision precision);

// Reads the F16 and F32 tensors, and passes over those of other types.
absl::StatusOr<Weights> DecodeSafetensors(std::string_view bytes);

}  // namespace sonofold::nn
