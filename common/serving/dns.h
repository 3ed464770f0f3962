#pragma once

#include <set>
#include <string>

#include "common/serving/address.h"

namespace sonofold {

// Where a service is: HOST:PORT or, as gRPC writes it, dns://SERVER/HOST:PORT.
struct Target {
  Address address;
  std::string dns_server;  // Empty for the system's.
};

absl::StatusOr<Target> ParseTarget(const std::string& text);

// Each IP:PORT that it stands for now. None if the look-up fails, which may take two seconds.
std::set<std::string> Resolve(const Target& target);

}  // namespace sonofold
