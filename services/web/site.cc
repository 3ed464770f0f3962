#include "services/web/site.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "common/base/files.h"
#include "services/web/http_api.h"
#include "services/web/openapi.h"
#include "services/web/sign_in.h"

namespace sonofold::web {
namespace {

absl::Status CheckOrigin(const HttpRequest& request, const SiteOptions& options) {
  const std::string host = absl::AsciiStrToLower(request.header("Host"));
  const std::string origin = absl::AsciiStrToLower(request.header("Origin"));
  if (!origin.empty() && origin != "http://" + host && origin != "https://" + host) {
    return absl::PermissionDeniedError("another site's page may not call this one");
  }
  const Address address =
      ParseAddress(host).value_or(ParseAddress(host + ":80").value_or(Address()));
  if (options.tls || address.IsLoopback() || std::ranges::contains(options.hosts, address.host)) {
    return absl::OkStatus();
  }
  return absl::PermissionDeniedError("this server does not answer to that host name");
}

absl::Status CheckGuarded(const Api& gateway) {
  const absl::Status stranger =
      gateway
          .get_model_info(
              {.request_id = "guard-check", .deadline = absl::Now() + absl::Seconds(10)}, {})
          .Wait()
          .status();
  if (absl::IsUnauthenticated(stranger)) return absl::OkStatus();
  return stranger.ok()
             ? absl::UnavailableError("the gateway asks for no token, so the page stays shut")
             : stranger;
}

HttpResponse PageFile(const std::string& path) {
  if (path == "/openapi.json") return {200, OpenApi(), "application/json"};
  static const std::map<std::string, std::string> kTypes = {
      {".html", "text/html; charset=utf-8"}, {".css", "text/css"}, {".js", "text/javascript"}};
  const std::filesystem::path name = path == "/" ? "index.html" : path.substr(1);
  const auto type = kTypes.find(name.extension());
  if (type != kTypes.end() && !name.has_parent_path()) {
    if (absl::StatusOr<std::string> file = ReadFile(ShippedPath("page") / name); file.ok()) {
      return {200, *std::move(file), type->second};
    }
  }
  return Failure(absl::NotFoundError("there is no such page"));
}

}  // namespace

HttpHandler Site(Api gateway, SiteOptions options) {
  const auto guarded = std::make_shared<std::atomic<bool>>(!options.needs_guarded_gateway);
  return [gateway = std::move(gateway), options = std::move(options),
          guarded](const HttpRequest& request) {
    if (const absl::Status foreign = CheckOrigin(request, options); !foreign.ok()) {
      return Failure(foreign);
    }
    if (request.path == "/sign-in") {
      return OrFailure(CatchExceptions([&] { return SignIn(options.provider, request); }));
    }
    if (!request.path.starts_with("/v1/")) return PageFile(request.path);
    if (const absl::Status open = *guarded ? absl::OkStatus() : CheckGuarded(gateway); !open.ok()) {
      return Failure(open);
    }
    *guarded = true;
    return CallGateway(gateway, options.archive, request);
  };
}

}  // namespace sonofold::web
