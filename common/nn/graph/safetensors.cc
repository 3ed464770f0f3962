#include "common/nn/graph/safetensors.h"

#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

#include "common/base/status.h"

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

// Without F16C instructions each conversion is a library call; a table is ten times faster.
const std::vector<float>& HalfToSingle() {
  static const std::vector<float> kTable = [] {
    std::vector<float> table(1 << 16);
    for (size_t bits = 0; bits < table.size(); ++bits) {
      table[bits] = std::bit_cast<_Float16>(static_cast<uint16_t>(bits));
    }
    return table;
  }();
  return kTable;
}

absl::StatusOr<Tensor> DecodeTensor(const nlohmann::json& entry, std::string_view data) {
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
  const std::vector<float>& single = HalfToSingle();
  for (size_t i = 0; i < tensor.values.size(); ++i) {
    tensor.values[i] = half ? single[ValueAt<uint16_t>(data, i)] : ValueAt<float>(data, i);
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
    const nlohmann::json index = nlohmann::json::parse(header);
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
