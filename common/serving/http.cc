#include "common/serving/http.h"

#include <httplib.h>

#include <atomic>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "common/base/status.h"

namespace sonofold {
namespace {

constexpr int kMaxConnections = 900;       // Within the usual limit of open files.
constexpr size_t kMaxBodyBytes = 1 << 30;  // That is read even to be thrown away.
constexpr size_t kMaxHeldBytes = 272 << 20;
constexpr absl::Duration kUploadGrace = absl::Seconds(30);
constexpr size_t kSlowestBytesASecond = 32 << 10;

const httplib::Headers kSafeHeaders = {
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy",
     "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"}};

// A request's share of the memory that all bodies together may take.
class BodyMemory {
 public:
  BodyMemory() = default;
  ~BodyMemory() { all_bytes_ -= bytes_; }
  BodyMemory(const BodyMemory&) = delete;
  BodyMemory& operator=(const BodyMemory&) = delete;

  bool Take(size_t bytes) {
    bytes_ += bytes;
    return (all_bytes_ += bytes) <= kMaxHeldBytes;
  }

 private:
  static inline std::atomic<size_t> all_bytes_ = 0;
  size_t bytes_ = 0;
};

// Hands the body to `keep`. Of a form, `begin` first gets each part's file name.
absl::Status Receive(const httplib::Request& request, const httplib::ContentReader& reader,
                     BodyLimit limit, BodyMemory& memory,
                     const std::function<void(const std::string&)>& begin,
                     const std::function<void(std::string_view)>& keep) {
  absl::Status too_long = absl::OutOfRangeError(
      absl::StrCat("the body is over the limit of ", limit.bytes >> 20, " MiB"));
  if (request.get_header_value_u64("Content-Length") > limit.bytes) return too_long;
  absl::Status refusal;
  size_t size = 0;
  const absl::Time start = absl::Now();
  const auto take = [&](const char* bytes, size_t count) {
    size += count;
    if (size > limit.bytes) {
      refusal = too_long;
    } else if (!memory.Take(count * limit.copies)) {
      refusal = absl::ResourceExhaustedError("the server is busy with other uploads; try again");
    } else if (absl::Now() - start > kUploadGrace + absl::Seconds(size / kSlowestBytesASecond)) {
      refusal = absl::DeadlineExceededError("the upload is too slow");
    } else {
      keep({bytes, count});
    }
    return refusal.ok();
  };
  const auto take_name = [&](const httplib::FormData& part) {
    begin(part.filename);
    return true;
  };
  const bool whole = begin ? reader(take_name, take) : reader(take);
  RETURN_IF_ERROR(refusal);
  return whole ? absl::OkStatus() : Invalid("the body broke off");
}

absl::StatusOr<std::string> ReadBody(const httplib::Request& request,
                                     const httplib::ContentReader* reader, BodyLimit limit,
                                     BodyMemory& memory) {
  if (reader == nullptr || request.is_multipart_form_data()) {
    return Invalid("send the file itself as the body of a POST, not a form");
  }
  const size_t declared = request.get_header_value_u64("Content-Length");
  std::string body;
  // Its pages cost nothing until they are filled.
  body.reserve(declared == 0 ? limit.bytes : std::min(declared, limit.bytes));
  RETURN_IF_ERROR(Receive(request, *reader, limit, memory, nullptr,
                          [&](std::string_view bytes) { body += bytes; }));
  return body;
}

absl::StatusOr<std::vector<std::pair<std::string, std::string>>> ReadFiles(
    const httplib::Request& request, const httplib::ContentReader* reader, BodyLimit limit,
    BodyMemory& memory) {
  if (reader == nullptr || !request.is_multipart_form_data())
    return Invalid("send a form in a POST");
  std::vector<std::pair<std::string, std::string>> files;
  RETURN_IF_ERROR(Receive(
      request, *reader, limit, memory,
      [&](const std::string& name) { files.emplace_back(name, ""); },
      [&](std::string_view bytes) { files.back().second += bytes; }));
  return files;
}

// Its scheme, host and port; and its path.
std::pair<std::string, std::string> SplitUrl(const std::string& url) {
  const size_t slash = std::min(url.find('/', url.find("://") + 3), url.size());
  return {url.substr(0, slash), slash == url.size() ? "/" : url.substr(slash)};
}

void Dispatch(const HttpHandler& handler, const httplib::Request& request,
              httplib::Response& response, const httplib::ContentReader* reader) {
  BodyMemory memory;
  HttpResponse answer = handler(
      {.post = reader != nullptr,
       .path = request.path,
       .query = {request.params.begin(), request.params.end()},
       .header = [&](const std::string& name) { return request.get_header_value(name); },
       .read_body = [&](BodyLimit limit) { return ReadBody(request, reader, limit, memory); },
       .read_files = [&](BodyLimit limit) { return ReadFiles(request, reader, limit, memory); }});
  response.status = answer.status;
  response.set_content(std::move(answer.body), answer.type);
}

// A connection holds its thread however slowly it sends, so in a pool it would hold up the probes.
class ThreadPerConnection final : public httplib::TaskQueue {
 public:
  bool enqueue(std::function<void()> serve) override {
    const absl::MutexLock lock(mutex_);
    if (running_ == kMaxConnections) return false;
    std::thread([this, serve = std::move(serve)] {
      serve();
      const absl::MutexLock ending(mutex_);
      --running_;
    }).detach();
    ++running_;
    return true;
  }

  void shutdown() override {
    const absl::MutexLock lock(
        mutex_, absl::Condition(+[](int* running) { return *running == 0; }, &running_));
  }

 private:
  absl::Mutex mutex_;
  int running_ = 0;
};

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
    server_->new_task_queue = [] { return new ThreadPerConnection; };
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

absl::StatusOr<Address> AddressOfUrl(const std::string& url) {
  const bool tls = url.starts_with("https://");
  if ((!tls && !url.starts_with("http://")) || url.find_first_of("?#@ ") != std::string::npos) {
    return Invalid("give it as https://HOST:PORT/PATH or http://HOST:PORT/PATH");
  }
  const std::string host = SplitUrl(url).first.substr(url.find("://") + 3);
  const absl::StatusOr<Address> with_port = ParseAddress(host);
  return with_port.ok() ? with_port : ParseAddress(host + (tls ? ":443" : ":80"));
}

std::string FormEncoded(const std::string& text) { return httplib::encode_uri_component(text); }

absl::StatusOr<HttpResponse> Fetch(const HttpCall& call) {
  RETURN_IF_ERROR(AddressOfUrl(call.url).status());
  return CatchExceptions([&] -> absl::StatusOr<HttpResponse> {
    const auto [origin, path] = SplitUrl(call.url);
    httplib::Client client(origin);
    if (!call.authority.empty()) client.set_ca_cert_path(call.authority);
    client.set_connection_timeout(
        absl::ToChronoMilliseconds(std::min(call.timeout / 2, absl::Seconds(10))));
    client.set_read_timeout(absl::ToChronoMilliseconds(call.timeout));
    client.set_max_timeout(absl::ToChronoMilliseconds(call.timeout));
    client.set_payload_max_length(call.max_reply_bytes);
    const httplib::Headers headers(call.headers.begin(), call.headers.end());
    httplib::Result result =
        call.type.empty()
            ? client.Get(path, httplib::Params(call.query.begin(), call.query.end()), headers)
            : client.Post(path, headers, call.body, call.type);
    if (!result) return absl::UnavailableError(httplib::to_string(result.error()));
    return HttpResponse{result->status, std::move(result->body),
                        result->get_header_value("Content-Type")};
  });
}

}  // namespace sonofold
