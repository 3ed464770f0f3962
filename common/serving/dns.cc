#include "common/serving/dns.h"

#include <ares.h>
#include <netdb.h>

#include <array>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"

namespace sonofold {
namespace {

void KeepHosts(void* hosts, int /*status*/, int /*timeouts*/, ares_addrinfo* answer) {
  if (answer == nullptr) return;
  for (const ares_addrinfo_node* node = answer->nodes; node != nullptr; node = node->ai_next) {
    std::array<char, NI_MAXHOST> host{};
    if (getnameinfo(node->ai_addr, node->ai_addrlen, host.data(), host.size(), nullptr, 0,
                    NI_NUMERICHOST) == 0) {
      static_cast<std::set<std::string>*>(hosts)->insert(host.data());
    }
  }
  ares_freeaddrinfo(answer);
}

}  // namespace

absl::StatusOr<Target> ParseTarget(const std::string& text) {
  std::pair<std::string, std::string> parts("", text);
  if (std::string_view rest = text; absl::ConsumePrefix(&rest, "dns://")) {
    parts = static_cast<std::pair<std::string, std::string>>(
        absl::StrSplit(rest, absl::MaxSplits('/', 1)));
  }
  ASSIGN_OR_RETURN(const Address address, ParseAddress(parts.second));
  return Target{address, parts.first};
}

std::set<std::string> Resolve(const Target& target) {
  if (target.address.IsNumeric()) return {target.address.Text()};
  ares_options options{};
  options.timeout = 1000;
  options.tries = 1;
  options.evsys = ARES_EVSYS_DEFAULT;
  ares_channel_t* resolver = nullptr;
  if (ares_init_options(&resolver, &options,
                        ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_EVENT_THREAD) !=
      ARES_SUCCESS) {
    return {};
  }
  std::set<std::string> hosts;
  if (target.dns_server.empty() ||
      ares_set_servers_ports_csv(resolver, target.dns_server.c_str()) == ARES_SUCCESS) {
    const ares_addrinfo_hints hints{.ai_flags = ARES_AI_NOSORT, .ai_family = AF_UNSPEC};
    ares_getaddrinfo(resolver, target.address.host.c_str(), nullptr, &hints, KeepHosts, &hosts);
    ares_queue_wait_empty(resolver, /*timeout_ms=*/2000);
  }
  ares_destroy(resolver);
  std::set<std::string> addresses;
  for (const std::string& host : hosts) addresses.insert(Address{host, target.address.port}.Text());
  return addresses;
}

}  // namespace sonofold
