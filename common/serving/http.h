// HTTP, over cpp-httplib, which is slow to compile and so is included only once.

#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "common/serving/address.h"

namespace sonofold {

struct BodyLimit {
  size_t bytes = 0;
  int copies = 1;  // That the handler will hold at once.
};

struct HttpRequest {
  bool post = false;  // Else it is a GET.
  std::string path;
  std::multimap<std::string, std::string> query;
  std::function<std::string(const std::string& name)> header;  // Empty if it is absent.
  // Nothing of the body is kept until this is called, once. A longer one is OUT_OF_RANGE.
  std::function<absl::StatusOr<std::string>(BodyLimit)> read_body;
  // The same for the files of a form, each with its name.
  std::function<absl::StatusOr<std::vector<std::pair<std::string, std::string>>>(BodyLimit)>
      read_files;
};

struct HttpResponse {
  int status = 200;
  std::string body;
  std::string type = "text/plain; charset=utf-8";
};

// It runs on one of the server's own threads, which it may block.
using HttpHandler = std::function<HttpResponse(const HttpRequest&)>;

// PEM files, which are read for each connection. None for plain text.
struct HttpsFiles {
  std::filesystem::path certificate;
  std::filesystem::path key;
};

// Listens until it is destroyed, and then finishes the requests in progress.
class HttpServer {
 public:
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const std::string& address,
                                                           const HttpHandler& handler,
                                                           const HttpsFiles& tls = {});
  virtual ~HttpServer() = default;

  // With the port that it really got.
  virtual std::string address() const = 0;
};

struct HttpCall {
  std::string url;  // http://HOST:PORT/PATH or https://…, without a query.
  std::multimap<std::string, std::string> query;
  std::map<std::string, std::string> headers;
  std::string type;  // Of the body. Without one it is a GET.
  std::string body;
  std::filesystem::path authority;  // PEM. If empty, the host's own authorities.
  absl::Duration timeout = absl::Seconds(4);
  size_t max_reply_bytes = 1 << 20;
};

// Fails unless it is such a URL. Gives its host and port.
absl::StatusOr<Address> AddressOfUrl(const std::string& url);

// As a value in a form or a query.
std::string FormEncoded(const std::string& text);

// Any answer, whatever its status, or UNAVAILABLE. It follows no redirection. Blocks.
absl::StatusOr<HttpResponse> Fetch(const HttpCall& call);

}  // namespace sonofold
