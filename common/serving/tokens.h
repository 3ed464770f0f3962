// Callers' bearer tokens.

#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/civil_time.h"

namespace sonofold {

// Each line of the file is NAME TOKEN, and perhaps the token's last day in UTC as YYYY-MM-DD. Blank
// lines and those that start with # are passed over. Thread-safe.
class Tokens {
 public:
  explicit Tokens(std::filesystem::path file) : file_(std::move(file)) {}

  // Every failure names the line, and never the token.
  absl::Status Check() const { return Read().status(); }

  // The name of whoever sent that header, or UNAUTHENTICATED. The file is read again once it is a
  // second old. While it is faulty, nobody is let in: it may have been edited to shut someone out.
  absl::StatusOr<std::string> Identify(std::string_view authorization, absl::Time now);

 private:
  struct Holder {
    std::string name;
    absl::CivilDay last_day = absl::CivilDay::max();
  };
  // By their tokens' SHA-256, so that a search's time says nothing of a token.
  using Holders = std::map<std::string, Holder>;

  absl::StatusOr<Holders> Read() const;

  const std::filesystem::path file_;
  absl::Mutex mutex_;
  absl::Time read_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  absl::StatusOr<Holders> holders_ ABSL_GUARDED_BY(mutex_);
};

// The token in an authorization header, or UNAUTHENTICATED.
absl::StatusOr<std::string> BearerIn(std::string_view authorization);

// The authorization header for the token that `file` holds.
absl::StatusOr<std::string> ReadBearer(const std::filesystem::path& file);

}  // namespace sonofold
