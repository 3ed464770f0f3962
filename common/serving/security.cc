#include "common/serving/security.h"

#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>

#include "common/base/files.h"
#include "common/base/status.h"

namespace sonofold {
namespace {

namespace fs = std::filesystem;
namespace tls = grpc::experimental;

constexpr unsigned kRereadSeconds = 2;

absl::StatusOr<std::shared_ptr<tls::FileWatcherCertificateProvider>> Watch(
    const fs::path& certificate, const fs::path& key, const fs::path& authority) {
  if (certificate.empty() != key.empty()) return Invalid("a certificate and its key go together");
  for (const fs::path& file : {certificate, key, authority}) {
    if (!file.empty()) RETURN_IF_ERROR(ReadFile(file).status());
  }
  auto files = std::make_shared<tls::FileWatcherCertificateProvider>(key, certificate, authority,
                                                                     kRereadSeconds);
  RETURN_IF_ERROR(About("a certificate or key is not PEM", files->ValidateCredentials()));
  return files;
}

}  // namespace

void ServerSecurity::AddFlags(CommandLine& command) {
  command.Setting("--tls-certificate", &certificate, "PEM; turns TLS on");
  command.Setting("--tls-key", &key, "Its key, without a password");
  command.Setting("--tls-ca", &authority, "PEM; whom callers' certificates must come from");
  command.Setting("--tokens", &tokens,
                  "A file of callers' bearer tokens, as NAME TOKEN [LAST_DAY]");
  oidc.AddFlags(command);
}

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> ServerSecurity::Credentials() const {
  if (certificate.empty()) {
    if (!key.empty() || !authority.empty()) {
      return Invalid("--tls-key and --tls-ca need --tls-certificate");
    }
    return grpc::InsecureServerCredentials();
  }
  ASSIGN_OR_RETURN(const auto files, Watch(certificate, key, authority));
  ASSIGN_OR_RETURN(tls::TlsServerCredentialsOptions options,
                   tls::TlsServerCredentialsOptions::Create(files));
  if (!authority.empty()) {
    options.set_root_certificate_provider(files);
    options.set_cert_request_type(!takes_tokens()
                                      ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                                      : GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return tls::TlsServerCredentials(options);
}

void ClientSecurity::AddFlags(CommandLine& command) {
  command.Setting("--server-ca", &authority, "PEM; turns TLS on for the calls that this makes");
  command.Setting("--client-certificate", &certificate, "PEM; shown in those calls");
  command.Setting("--client-key", &key, "Its key, without a password");
  command.Setting("--token-file", &token, "Holds a bearer token to send with them");
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> ClientSecurity::Credentials() const {
  if (authority.empty()) {
    if (!certificate.empty() || !key.empty()) {
      return Invalid("a client's certificate needs --server-ca");
    }
    return grpc::InsecureChannelCredentials();
  }
  ASSIGN_OR_RETURN(const auto files, Watch(certificate, key, authority));
  tls::TlsChannelCredentialsOptions options;
  options.set_root_certificate_provider(files);
  if (!certificate.empty()) options.set_identity_certificate_provider(files);
  return tls::TlsCredentials(options);
}

}  // namespace sonofold
