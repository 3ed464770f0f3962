#include "common/nn/graph/safetensors.h"

#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>
#include <span>

#include "common/base/status.h"
#include "common/nn/graph/wide_loop.h"

namespace sonofold::nn {
namespace {

static_assert(std::endian::native == std::endian::little);

template <typename T>
void Append(T value, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <typename T>
T ValueAt(std::string_view bytes, size_t index) {
  T value;
  std::memcpy(&value, bytes.data() + index * sizeof value, sizeof value);
  return value;
}

// Not nlohmann::json, whose code the linker may take from a library that is not optimised.
using Index =
    nlohmann::basic_json<std::map, std::vector, std::string, bool, int64_t, uint64_t, float>;

// GCC would convert each _Float16 by itself. This it vectorises.
SONOFOLD_WIDE_LOOP void Widen(std::string_view halves, std::span<float> values) {
  for (size_t i = 0; i < values.size(); ++i) {
    const int32_t half = ValueAt<uint16_t>(halves, i);
    const int32_t size = half & 0x7FFF;
    const int32_t normal = (size << 13) + ((size >= 0x7C00 ? 255 - 31 : 127 - 15) << 23);
    const auto subnormal = std::bit_cast<int32_t>(static_cast<float>(size) * 0x1p-24F);
    const int32_t is_subnormal = -static_cast<int32_t>(size < 0x400);
    values[i] = std::bit_cast<float>((half ^ size) << 16 | (subnormal & is_subnormal) |
                                     (normal & ~is_subnormal));
  }
}

absl::StatusOr<Tensor> DecodeTensor(const Index& entry, std::string_view data) {
  Tensor tensor{.shape = entry.at("shape").get<std::vector<int64_t>>()};
  const bool half = entry.at("dtype") == "F16";
  const auto [begin, end] = entry.at("data_offsets").get<std::pair<size_t, size_t>>();
  double count = 1;  // A double cannot wrap round, whatever the file declares.
  for (const int64_t extent : tensor.shape) count *= static_cast<double>(extent);
  if (begin > end || end > data.size() ||
      count * (half ? 2 : 4) != static_cast<double>(end - begin)) {
    return Invalid("its shape or place does not fit the file");
  }
  data.remove_prefix(begin);
  tensor.values.resize(static_cast<size_t>(count));
  if (half) {
    Widen(data, tensor.values);
  } else {
    data.copy(reinterpret_cast<char*>(tensor.values.data()), end - begin);
  }
  return tensor;
}

}  // namespace

std::string EncodeSafetensors(const Weights& weights, KernelPrecision precision) {
  nlohmann::json index = nlohmann::json::object();
  std::string data;
  for (const auto& [name, tensor] : weights) {
    const bool half = precision == KernelPrecision::kHalf && tensor.shape.size() > 1;
    const size_t begin = data.size();
    for (const float value : tensor.values) {
      half ? Append(static_cast<_Float16>(value), data) : Append(value, data);
    }
    index[name] = {{"dtype", half ? "F16" : "F32"},
                   {"shape", tensor.shape},
                   {"data_offsets", {begin, data.size()}}};
  }
  std::string header = index.dump();
  header.resize((header.size() + 7) / 8 * 8, ' ');
  std::string length;
  Append(uint64_t{header.size()}, length);
  return length + header + data;
}

absl::StatusOr<Weights> DecodeSafetensors(std::string_view bytes) {
  constexpr size_t kLengthSize = sizeof(uint64_t);
  if (bytes.size() < kLengthSize || ValueAt<uint64_t>(bytes, 0) > bytes.size() - kLengthSize) {
    return Invalid("not a safetensors file, or a truncated one");
  }
  const std::string_view header = bytes.substr(kLengthSize, ValueAt<uint64_t>(bytes, 0));
  const std::string_view data = bytes.substr(kLengthSize + header.size());
  try {
    Weights weights;
    const Index index = Index::parse(header);
    for (const auto& [name, entry] : index.items()) {
      const std::string type = entry.value("dtype", "");
      if (type != "F16" && type != "F32") continue;
      ASSIGN_OR_RETURN(weights[name], About("tensor " + name, DecodeTensor(entry, data)));
    }
    return weights;
  } catch (const nlohmann::json::exception& error) {
    return Invalid("the safetensors index is damaged: ", error.what());
  }
}

}  // namespace sonofold::nn
