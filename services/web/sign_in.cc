#include "services/web/sign_in.h"

#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "common/base/files.h"
#include "common/base/status.h"

namespace sonofold::web {
namespace {

using Json = nlohmann::json;

constexpr BodyLimit kLimit{.bytes = 1 << 20};

HttpResponse JsonReply(const Json& json) { return {200, json.dump(), "application/json"}; }

// Empty unless `json` is an object with such a text.
std::string TextIn(const Json& json, const char* name) {
  return json.contains(name) && json[name].is_string() ? json[name].get<std::string>() : "";
}

absl::StatusOr<HttpResponse> Redeem(const OidcOptions& provider, const Json& grant) {
  const std::string client = FormEncoded(provider.audiences[0]);
  HttpCall call{.type = "application/x-www-form-urlencoded",
                .body = "grant_type=authorization_code&client_id=" + client};
  for (const char* name : {"code", "code_verifier", "redirect_uri"}) {
    if (TextIn(grant, name).empty()) return Invalid("the ", name, " is missing");
    absl::StrAppend(&call.body, "&", name, "=", FormEncoded(TextIn(grant, name)));
  }
  if (!provider.client_secret.empty()) {
    ASSIGN_OR_RETURN(std::string secret, ReadTextFile(provider.client_secret));
    absl::StripAsciiWhitespace(&secret);
    call.headers["Authorization"] =
        "Basic " + absl::Base64Escape(client + ":" + FormEncoded(secret));
  }
  ASSIGN_OR_RETURN(call.url, provider.Endpoint("token_endpoint"));
  ASSIGN_OR_RETURN(const HttpResponse answer, provider.Ask(call));
  const Json tokens = Json::parse(answer.body, nullptr, /*allow_exceptions=*/false);
  if (TextIn(tokens, "id_token").empty()) {
    return absl::UnauthenticatedError("the identity provider refused: " + TextIn(tokens, "error"));
  }
  return JsonReply({{"token", TextIn(tokens, "id_token")}});
}

}  // namespace

absl::StatusOr<HttpResponse> SignIn(const OidcOptions& provider, const HttpRequest& request) {
  if (provider.issuer.empty()) return JsonReply(Json::object());
  if (request.post) {
    ASSIGN_OR_RETURN(const std::string body, request.read_body(kLimit));
    return Redeem(provider, Json::parse(body, nullptr, /*allow_exceptions=*/false));
  }
  ASSIGN_OR_RETURN(const std::string url, provider.Endpoint("authorization_endpoint"));
  return JsonReply({{"url", url}, {"client_id", provider.audiences[0]}});
}

}  // namespace sonofold::web
