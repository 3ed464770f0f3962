#include "common/serving/oidc.h"

#include <jwt-cpp/traits/nlohmann-json/defaults.h>

#include <algorithm>

#include "absl/log/log.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/base/status.h"

namespace sonofold {
namespace {

using Json = nlohmann::json;
using Token = jwt::decoded_jwt<jwt::traits::nlohmann_json>;

constexpr absl::Duration kRefresh = absl::Minutes(5);
constexpr absl::Duration kLeastPause = absl::Seconds(2);  // So that strangers cannot flood it.
constexpr absl::Duration kLongestWait = absl::Seconds(2);
constexpr absl::Duration kLongestOutage = absl::Hours(24);
constexpr int kLeewaySeconds = 60;

absl::Status CheckUrl(const std::string& url) {
  ASSIGN_OR_RETURN(const Address address, AddressOfUrl(url));
  return url.starts_with("https://") || address.IsLoopback() ? absl::OkStatus()
                                                             : Invalid(url, " must be HTTPS");
}

absl::StatusOr<Json> GetJson(const OidcOptions& provider, const std::string& url) {
  ASSIGN_OR_RETURN(const HttpResponse answer, provider.Ask({.url = url}));
  Json json = Json::parse(answer.body, nullptr, /*allow_exceptions=*/false);
  if (answer.status == 200 && json.is_object()) return json;
  return absl::UnavailableError(absl::StrCat(url, " gave no JSON, and the status ", answer.status));
}

absl::StatusOr<std::map<std::string, std::string>> FetchKeys(const OidcOptions& provider) {
  ASSIGN_OR_RETURN(const std::string url, provider.Endpoint("jwks_uri"));
  ASSIGN_OR_RETURN(const Json set, GetJson(provider, url));
  std::map<std::string, std::string> keys;
  for (const Json& key : set.at("keys")) {
    const auto text = [&](const char* name) { return key.value(name, ""); };
    if (key.value("use", "sig") != "sig") continue;
    if (text("kty") == "RSA") {
      keys[text("kid")] = jwt::helper::create_public_key_from_rsa_components(text("n"), text("e"));
    } else if (text("crv") == "P-256") {
      keys[text("kid")] =
          jwt::helper::create_public_key_from_ec_components("P-256", text("x"), text("y"));
    }
  }
  return keys;
}

// Throws if it is not signed by that key, is another issuer's, or is out of date.
void Verify(const Token& token, const std::string& key, const std::string& issuer) {
  auto verifier = jwt::verify().with_issuer(issuer).leeway(kLeewaySeconds);
  const std::string algorithm = token.get_algorithm();
  if (algorithm == "RS256") verifier.allow_algorithm(jwt::algorithm::rs256(key));
  if (algorithm == "PS256") verifier.allow_algorithm(jwt::algorithm::ps256(key));
  if (algorithm == "ES256") verifier.allow_algorithm(jwt::algorithm::es256(key));
  verifier.verify(token);
}

absl::Status Refusal(std::string_view why) {
  return absl::UnauthenticatedError(absl::StrCat("the token is refused: ", why));
}

}  // namespace

void OidcOptions::AddFlags(CommandLine& command) {
  command.Setting("--oidc-issuer", &issuer,
                  "The URL of an OpenID Connect provider, whose tokens callers may send");
  command.Setting("--oidc-audience", &audiences,
                  "Whom those must be for; the page's client ID first");
  command.Setting("--oidc-ca", &authority, "PEM; of the provider's certificate");
  command.Setting("--oidc-name-claim", &name_claim,
                  "The claim that names the caller, or else sub does");
  command.Setting("--oidc-secret-file", &client_secret,
                  "Holds the page's client secret, if it has one");
}

absl::Status OidcOptions::Check() const {
  if (issuer.empty() != audiences.empty())
    return Invalid("--oidc-issuer and --oidc-audience go together");
  return issuer.empty() ? absl::OkStatus() : About("--oidc-issuer", CheckUrl(issuer));
}

absl::StatusOr<HttpResponse> OidcOptions::Ask(HttpCall call) const {
  RETURN_IF_ERROR(CheckUrl(call.url));
  call.authority = authority;
  return About("the identity provider", Fetch(call));
}

absl::StatusOr<std::string> OidcOptions::Endpoint(const char* name) const {
  ASSIGN_OR_RETURN(const Json document,
                   GetJson(*this, absl::StrCat(absl::StripSuffix(issuer, "/"),
                                               "/.well-known/openid-configuration")));
  if (const std::string own = document.value("issuer", ""); own != issuer) {
    return absl::UnavailableError(
        absl::StrCat("the identity provider calls itself '", own, "', and --oidc-issuer must too"));
  }
  std::string url = document.value(name, "");
  RETURN_IF_ERROR(About(name, CheckUrl(url)));
  return url;
}

OidcVerifier::OidcVerifier(OidcOptions options)
    : options_(std::move(options)), fetcher_([this] { KeepKeysFresh(); }) {}

OidcVerifier::~OidcVerifier() {
  const absl::MutexLock lock(mutex_);
  stopping_ = true;
}

bool OidcVerifier::IsJwt(const std::string& token) {
  return token.starts_with("ey") && std::ranges::count(token, '.') == 2;
}

void OidcVerifier::KeepKeysFresh() {
  const auto is_due = [this] { return fetching_ || stopping_; };
  while (true) {
    absl::StatusOr<Keys> keys = CatchExceptions([&] { return FetchKeys(options_); });
    LOG_IF(ERROR, !keys.ok()) << "cannot fetch the keys of --oidc-issuer: "
                              << keys.status().message();
    const absl::MutexLock lock(mutex_);
    tried_ = absl::Now();
    if (keys.ok()) {
      keys_ = *std::move(keys);
      fetched_ = tried_;
    }
    fetching_ = false;
    mutex_.AwaitWithTimeout(absl::Condition(&is_due), kRefresh);
    if (stopping_) return;
    fetching_ = true;
  }
}

absl::StatusOr<std::string> OidcVerifier::KeyOf(const std::string& id) {
  const absl::MutexLock lock(mutex_);
  if (absl::Now() - fetched_ > kLongestOutage) keys_.clear();
  if (!keys_.contains(id)) {
    fetching_ |= absl::Now() - tried_ > kLeastPause;
    const auto is_done = [this] { return !fetching_; };
    mutex_.AwaitWithTimeout(absl::Condition(&is_done), kLongestWait);
  }
  if (keys_.contains(id)) return keys_.at(id);
  if (fetching_ || fetched_ != tried_)
    return absl::UnavailableError("the identity provider's keys cannot be had");
  return Refusal("the provider has no such key");
}

absl::StatusOr<std::string> OidcVerifier::Identify(const std::string& token) {
  try {
    const Token decoded = jwt::decode(token);
    ASSIGN_OR_RETURN(const std::string key,
                     KeyOf(decoded.has_key_id() ? decoded.get_key_id() : ""));
    Verify(decoded, key, options_.issuer);
    if (!decoded.has_expires_at()) return Refusal("it never expires");
    const auto audiences = decoded.get_audience();
    if (std::ranges::none_of(options_.audiences,
                             [&](const std::string& one) { return audiences.contains(one); })) {
      return Refusal("it is for another audience");
    }
    const bool named = decoded.has_payload_claim(options_.name_claim);
    std::string name = decoded.get_payload_claim(named ? options_.name_claim : "sub").as_string();
    if (name.empty()) return Refusal("it names nobody");
    return name;
  } catch (const std::system_error& error) {
    return Refusal(error.code().message());
  } catch (const std::exception&) {  // Its own words could quote the token.
    return Refusal("it is malformed");
  }
}

}  // namespace sonofold
