// An OpenID Connect provider, which vouches for callers with signed tokens.

#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "common/base/command_line.h"
#include "common/serving/http.h"

namespace sonofold {

struct OidcOptions {
  std::string issuer;                  // Empty for none.
  std::vector<std::string> audiences;  // The first is the page's client ID.
  std::filesystem::path authority;     // Of the provider's certificate, unless the host knows it.
  std::string name_claim = "preferred_username";
  std::filesystem::path client_secret;

  void AddFlags(CommandLine& command);
  absl::Status Check() const;

  // Calls `call.url`, which the provider has named, for JSON. Blocks.
  absl::StatusOr<HttpResponse> Ask(HttpCall call) const;
  // The URL that its discovery document has under that name. Blocks.
  absl::StatusOr<std::string> Endpoint(const char* name) const;
};

// Fetches the provider's keys every few minutes, and when a token names a new one. Thread-safe.
class OidcVerifier {
 public:
  explicit OidcVerifier(OidcOptions options);
  ~OidcVerifier();
  OidcVerifier(const OidcVerifier&) = delete;
  OidcVerifier& operator=(const OidcVerifier&) = delete;

  // Whether it has the form of a provider's token. That says nothing of its worth.
  static bool IsJwt(const std::string& token);

  // Whom the token is for; or UNAUTHENTICATED; or UNAVAILABLE if the keys cannot be had. It waits
  // only for a key that it has not seen, and then briefly.
  absl::StatusOr<std::string> Identify(const std::string& token);

 private:
  using Keys = std::map<std::string, std::string>;  // PEM, by ID.

  absl::StatusOr<std::string> KeyOf(const std::string& id);
  void KeepKeysFresh();

  const OidcOptions options_;
  absl::Mutex mutex_;
  Keys keys_ ABSL_GUARDED_BY(mutex_);
  absl::Time fetched_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  absl::Time tried_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  bool fetching_ ABSL_GUARDED_BY(mutex_) = true;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::jthread fetcher_;
};

}  // namespace sonofold
