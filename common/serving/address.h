// HOST:PORT, as flags give it.

#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace sonofold {

struct Address {
  std::string host;  // An IPv6 one without its brackets.
  int port = 0;

  bool IsLoopback() const;
  bool IsNumeric() const;
  std::string Text() const;
};

absl::StatusOr<Address> ParseAddress(const std::string& text);

// Fails unless `address` is HOST:PORT, and on loopback or `allowed` beyond it.
absl::Status CheckAddress(const std::string& address, bool allowed);

}  // namespace sonofold
