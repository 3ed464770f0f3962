#include "common/serving/address.h"

#include <arpa/inet.h>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"

namespace sonofold {

bool Address::IsLoopback() const {
  return host == "localhost" || host == "::1" || (IsNumeric() && host.starts_with("127."));
}

bool Address::IsNumeric() const {
  in6_addr bytes{};
  return inet_pton(AF_INET, host.c_str(), &bytes) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &bytes) == 1;
}

std::string Address::Text() const {
  return absl::StrCat(host.contains(':') ? "[" + host + "]" : host, ":", port);
}

absl::StatusOr<Address> ParseAddress(const std::string& text) {
  const size_t colon = text.rfind(':');
  uint32_t port = 0;
  if (colon == std::string::npos || colon == 0 ||
      !absl::SimpleAtoi(text.substr(colon + 1), &port) || port > 65535) {
    return Invalid("'", text, "' is not HOST:PORT");
  }
  const std::string_view host =
      absl::StripSuffix(absl::StripPrefix(std::string_view(text).substr(0, colon), "["), "]");
  return Address{std::string(host), static_cast<int>(port)};
}

absl::Status CheckAddress(const std::string& address, bool allowed) {
  ASSIGN_OR_RETURN(const Address parsed, ParseAddress(address));
  if (allowed || parsed.IsLoopback()) return absl::OkStatus();
  return Invalid(address, " is beyond loopback, where calls must be encrypted and authenticated; ",
                 "set up TLS, or add --insecure if the network is trusted");
}

}  // namespace sonofold
