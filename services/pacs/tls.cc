#include "services/pacs/tls.h"

#include <dcmtk/config/osconfig.h>
#include <dcmtk/dcmtls/tlslayer.h>
#include <openssl/ssl.h>

#include "common/base/status.h"
#include "common/dicom/toolkit.h"

namespace sonofold::pacs {

absl::StatusOr<std::shared_ptr<DcmTransportLayer>> LoadTls(const TlsFiles& files,
                                                           const std::string& server) {
  if (!files.given()) return nullptr;
  if (files.certificate.empty() || files.key.empty() || files.authority.empty()) {
    return Invalid("--tls-certificate, --tls-key and --tls-ca go together");
  }
  constexpr DcmTLSSecurityProfile kProfile = TSP_Profile_BCP_195_RFC_8996;
  using dicom::Check;
  auto layer =
      std::make_shared<DcmTLSTransportLayer>(server.empty() ? NET_ACCEPTOR : NET_REQUESTOR, nullptr,
                                             /*initializeOpenSSL=*/OFTrue);
  RETURN_IF_ERROR(Check(layer->setTLSProfile(kProfile), "TLS"));
  RETURN_IF_ERROR(Check(layer->activateCipherSuites(), "TLS"));
  layer->setPrivateKeyPasswd("");  // Or a locked key would wait for a terminal.
  RETURN_IF_ERROR(
      Check(layer->setPrivateKeyFile(files.key.c_str(), DCF_Filetype_PEM), "--tls-key"));
  RETURN_IF_ERROR(
      Check(layer->setCertificateFile(files.certificate.c_str(), DCF_Filetype_PEM, kProfile),
            "--tls-certificate"));
  if (!layer->checkPrivateKeyMatchesCertificate()) {
    return Invalid("--tls-key is not the key of --tls-certificate");
  }
  RETURN_IF_ERROR(Check(layer->addTrustedCertificateFile(files.authority.c_str(), DCF_Filetype_PEM),
                        "--tls-ca"));
  layer->setCertificateVerification(DCV_requireCertificate);
  X509_VERIFY_PARAM* checks = SSL_CTX_get0_param(layer->getNativeHandle());
  if (!server.empty() && X509_VERIFY_PARAM_set1_ip_asc(checks, server.c_str()) != 1 &&
      X509_VERIFY_PARAM_set1_host(checks, server.c_str(), server.size()) != 1) {
    return Invalid("a certificate cannot name the host ", server);
  }
  return layer;
}

}  // namespace sonofold::pacs
