#include "services/pacs/listener.h"

#include <dcmtk/config/osconfig.h>
#include <dcmtk/dcmnet/assoc.h>
#include <dcmtk/dcmnet/dcmlayer.h>
#include <netdb.h>
#include <sys/socket.h>

#include <mutex>
#include <semaphore>
#include <thread>

#include "absl/log/log.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/serving/address.h"

namespace sonofold::pacs {
namespace {

constexpr int kMaxAssociations = 32;  // More wait for their turn.
constexpr int kRequestTimeoutSeconds = 10;

// DCMTK takes an accepted socket through a global variable. This holds that from setting it until
// DCMTK has read it, and no longer, so that one slow handshake does not hold up the others.
class Handover final : public DcmTransportLayer {
 public:
  Handover(int socket, DcmTransportLayer* tls) : tls_(tls) { dcmExternalSocketHandle.set(socket); }

  // Whether DCMTK took the socket, and so will close it.
  bool taken() const { return !lock_.owns_lock(); }

  DcmTransportConnection* createConnection(DcmNativeSocketType socket, OFBool secure) override {
    lock_.unlock();
    return secure ? tls_->createConnection(socket, secure)
                  : DcmTransportLayer::createConnection(socket, secure);
  }

 private:
  static inline std::mutex mutex_;
  std::unique_lock<std::mutex> lock_{mutex_};
  DcmTransportLayer* tls_;
};

void Associate(int socket, const TlsFiles& files,
               const std::function<void(T_ASC_Association&)>& serve) {
  const auto tls = LoadTls(files);
  if (!tls.ok()) {
    LOG_EVERY_N_SEC(ERROR, 10) << "a connection was closed: " << tls.status().message();
    close(socket);
    return;
  }
  Handover handover(socket, tls->get());
  T_ASC_Network* network = nullptr;
  T_ASC_Association* association = nullptr;
  OFCondition requested = ASC_initializeNetwork(NET_ACCEPTOR, 0, kRequestTimeoutSeconds, &network);
  if (requested.good()) {
    requested = ASC_setTransportLayer(network, &handover, /*takeoverOwnership=*/0);
  }
  if (requested.good()) {
    requested = ASC_receiveAssociation(network, &association, ASC_MAXIMUMPDUSIZE, nullptr, nullptr,
                                       files.given(), DUL_NOBLOCK, kRequestTimeoutSeconds);
  }
  if (requested.good()) {
    serve(*association);
  } else {
    LOG_EVERY_N_SEC(WARNING, 10) << "a connection made no association: " << requested.text();
  }
  if (association != nullptr) {
    ASC_dropSCPAssociation(association, /*timeout=*/1);
    ASC_destroyAssociation(&association);
  }
  ASC_dropNetwork(&network);
  if (!handover.taken()) close(socket);
}

absl::StatusOr<int> Bind(const Address& address) {
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &wanted, &found);
      error != 0) {
    return Invalid(gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  const int listener = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  constexpr int kYes = 1;
  if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &kYes, sizeof kYes) != 0 ||
      bind(listener, found->ai_addr, found->ai_addrlen) != 0 || listen(listener, SOMAXCONN) != 0) {
    return absl::ErrnoToStatus(errno, "cannot listen");
  }
  return listener;
}

int PortOf(int listener) {
  sockaddr_in6 address{};  // The port lies at the same place for IPv4.
  socklen_t size = sizeof address;
  getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

}  // namespace

absl::StatusOr<std::string> ListenForever(const std::string& address, const TlsFiles& tls,
                                          std::function<void(T_ASC_Association&)> serve) {
  ASSIGN_OR_RETURN(const Address parsed, ParseAddress(address));
  ASSIGN_OR_RETURN(const int listener, About(address, Bind(parsed)));
  dcmDisableGethostbyaddr.set(OFTrue);
  std::thread([listener, tls, serve = std::move(serve)] {
    std::counting_semaphore<kMaxAssociations> room(kMaxAssociations);
    for (;;) {
      const int socket = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC);
      if (socket < 0) {
        absl::SleepFor(absl::Milliseconds(100));
        continue;
      }
      room.acquire();
      std::thread([&, socket] {
        Associate(socket, tls, serve);
        room.release();
      }).detach();
    }
  }).detach();
  return Address{parsed.host, PortOf(listener)}.Text();
}

}  // namespace sonofold::pacs
