// TLS for gRPC. Files are PEM, and are read again every few seconds.

#pragma once

#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "common/base/command_line.h"
#include "common/serving/oidc.h"

namespace grpc {
class ChannelCredentials;
class ServerCredentials;
}  // namespace grpc

namespace sonofold {

struct ServerSecurity {
  std::filesystem::path certificate;
  std::filesystem::path key;
  std::filesystem::path authority;  // Of callers' certificates.
  std::filesystem::path tokens;
  OidcOptions oidc;

  void AddFlags(CommandLine& command);
  bool takes_tokens() const { return !tokens.empty() || !oidc.issuer.empty(); }
  bool authenticates() const { return !authority.empty() || takes_tokens(); }
  absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> Credentials() const;
};

struct ClientSecurity {
  std::filesystem::path authority;  // Of the server's certificate. Empty for plain text.
  std::filesystem::path certificate;
  std::filesystem::path key;
  std::filesystem::path token;

  void AddFlags(CommandLine& command);
  absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Credentials() const;
};

}  // namespace sonofold
