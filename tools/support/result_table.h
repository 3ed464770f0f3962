#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace sonofold {

// One CSV file for all of a run's results. Each row's first cell names its input.
class ResultTable {
 public:
  // The file is results.csv, or one beside it if that is of other inputs or has been edited. An
  // earlier table of the same inputs is removed.
  static absl::StatusOr<ResultTable> Claim(const std::filesystem::path& folder,
                                           const std::vector<std::string>& header,
                                           const std::vector<std::string>& inputs);

  // Thread-safe for different inputs. Missing cells are empty.
  void Add(size_t input, std::vector<std::string> cells);

  absl::Status Write() const;

 private:
  std::string Seal(const std::string& text) const;

  std::filesystem::path path_;
  std::vector<std::string> header_;
  std::vector<std::string> inputs_;
  std::vector<std::string> lines_;  // For each input.
};

// With so many decimals, or empty if it is not `known`.
std::string NumberCell(bool known, double value, int decimals);

}  // namespace sonofold
