// The review page and its API.

#pragma once

#include <string>
#include <vector>

#include "common/client/api.h"
#include "common/serving/oidc.h"
#include "services/web/archive.h"

namespace sonofold::web {

struct SiteOptions {
  // Without TLS a page of any site could reach this under a name of its own, by changing that
  // name's address. So only loopback and these names are answered.
  std::vector<std::string> hosts;
  bool tls = false;
  // Take no image unless the gateway turns strangers away.
  bool needs_guarded_gateway = false;
  Archive archive;
  OidcOptions provider;
};

HttpHandler Site(Api gateway, SiteOptions options = {});

}  // namespace sonofold::web
