#include "common/serving/http.h"

#include <httplib.h>

#include <thread>

#include "common/base/status.h"

namespace sonofold {
namespace {

constexpr size_t kThreads = 12;
constexpr size_t kMaxWaitingConnections = 256;
constexpr size_t kMaxBodyBytes = 1 << 30;  // That is read even to be thrown away.

const httplib::Headers kSafeHeaders = {
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy",
     "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"}};

absl::StatusOr<std::string> ReadBody(const httplib::Request& request,
                                     const httplib::ContentReader* reader, size_t max_bytes) {
  if (reader == nullptr || request.is_multipart_form_data()) {
    return Invalid("send the file itself as the body of a POST, not a form");
  }
  std::string body;
  bool fits = request.get_header_value_u64("Content-Length") <= max_bytes;
  const bool whole = fits && (*reader)([&](const char* bytes, size_t count) {
                       fits = body.size() + count <= max_bytes;
                       if (fits) body.append(bytes, count);
                       return fits;
                     });
  if (!fits)
    return absl::OutOfRangeError(
        absl::StrCat("the body is over the limit of ", max_bytes >> 20, " MiB"));
  if (!whole) return Invalid("the body broke off");
  return body;
}

void Dispatch(const HttpHandler& handler, const httplib::Request& request,
              httplib::Response& response, const httplib::ContentReader* reader) {
  HttpResponse answer = handler(
      {.post = reader != nullptr,
       .path = request.path,
       .query = {request.params.begin(), request.params.end()},
       .header = [&](const std::string& name) { return request.get_header_value(name); },
       .read_body = [&](size_t max_bytes) { return ReadBody(request, reader, max_bytes); }});
  response.status = answer.status;
  response.set_content(std::move(answer.body), answer.type);
}

class Listener final : public HttpServer {
 public:
  explicit Listener(HttpsFiles tls) : tls_(std::move(tls)) {}
  ~Listener() override {
    if (thread_.joinable()) server_->stop();
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  absl::Status Listen(Address address, const HttpHandler& handler) {
    server_ = tls_.certificate.empty() ? std::make_unique<httplib::Server>() : NewTlsServer();
    if (!server_->is_valid()) {
      return Invalid("cannot use the certificate ", tls_.certificate.string(), " and its key");
    }
    server_->new_task_queue = [] {
      return new httplib::ThreadPool(2, kThreads, kMaxWaitingConnections);
    };
    server_->set_default_headers(kSafeHeaders)
        .set_payload_max_length(kMaxBodyBytes)
        .set_tcp_nodelay(true);
    server_->set_keep_alive_max_count(1);         // An idle connection would hold a thread.
    server_->set_socket_options([](int socket) {  // The default would let two servers share a port.
      const int on = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    });
    server_->Get(".*", [handler](const httplib::Request& request, httplib::Response& response) {
      Dispatch(handler, request, response, nullptr);
    });
    server_->Post(".*", [handler](const httplib::Request& request, httplib::Response& response,
                                  const httplib::ContentReader& reader) {
      Dispatch(handler, request, response, &reader);
    });

    address_ = address.Text();
    const bool any_port = address.port == 0;
    if (any_port) address.port = server_->bind_to_any_port(address.host);
    if (any_port ? address.port < 0 : !server_->bind_to_port(address.host, address.port)) {
      return absl::UnavailableError("cannot listen for HTTP on " + address_ + "; is it in use?");
    }
    address_ = address.Text();
    thread_ = std::jthread([this] { server_->listen_after_bind(); });
    server_->wait_until_ready();
    return absl::OkStatus();
  }

  std::string address() const override { return address_; }

 private:
  static int UseFiles(SSL* connection, void* tls) {
    const auto& files = *static_cast<const HttpsFiles*>(tls);
    return static_cast<int>(
        SSL_use_certificate_chain_file(connection, files.certificate.c_str()) == 1 &&
        SSL_use_PrivateKey_file(connection, files.key.c_str(), SSL_FILETYPE_PEM) == 1);
  }

  std::unique_ptr<httplib::Server> NewTlsServer() {
    auto server = std::make_unique<httplib::SSLServer>(tls_.certificate.c_str(), tls_.key.c_str());
    if (server->is_valid()) {
      SSL_CTX_set_cert_cb(static_cast<SSL_CTX*>(server->tls_context()), UseFiles, &tls_);
    }
    return server;
  }

  HttpsFiles tls_;
  std::unique_ptr<httplib::Server> server_;
  std::string address_;
  std::jthread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const std::string& address,
                                                              const HttpHandler& handler,
                                                              const HttpsFiles& tls) {
  ASSIGN_OR_RETURN(const Address parsed, ParseAddress(address));
  auto listener = std::make_unique<Listener>(tls);
  RETURN_IF_ERROR(listener->Listen(parsed, handler));
  return listener;
}

absl::Status PostJson(const std::string& origin, const std::string& path, const std::string& json) {
  return CatchExceptions([&] {
    httplib::Client client(origin);
    client.set_connection_timeout(2);
    client.set_max_timeout(std::chrono::seconds(4));
    const httplib::Result result = client.Post(path, json, "application/json");
    if (!result) return absl::UnavailableError(httplib::to_string(result.error()));
    return result->status / 100 == 2
               ? absl::OkStatus()
               : absl::UnavailableError(absl::StrCat("HTTP status ", result->status));
  });
}

}  // namespace sonofold
