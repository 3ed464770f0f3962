// The page's half of OpenID Connect's code flow with PKCE. The browser calls no other server
// itself.

#pragma once

#include "common/serving/oidc.h"

namespace sonofold::web {

// A GET gives {"url", "client_id"}, or {} without a provider. A POST of {"code", "code_verifier",
// "redirect_uri"} gives {"token"}, which the gateway then checks as it does any other. Blocks.
absl::StatusOr<HttpResponse> SignIn(const OidcOptions& provider, const HttpRequest& request);

}  // namespace sonofold::web
