#include "common/serving/tokens.h"

#include <algorithm>

#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/sha256.h"
#include "common/base/status.h"

namespace sonofold {
namespace {

constexpr std::string_view kScheme = "Bearer ";

absl::Status CheckToken(std::string_view token) {
  if (token.size() >= 16 && std::ranges::all_of(token, absl::ascii_isgraph)) {
    return absl::OkStatus();
  }
  return Invalid("a token is 16 or more ASCII letters, digits and marks");
}

}  // namespace

absl::StatusOr<Tokens::Holders> Tokens::Read() const {
  ASSIGN_OR_RETURN(const std::string text, ReadTextFile(file_));
  Holders holders;
  int number = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    const std::string place = absl::StrCat(file_.string(), ": line ", ++number);
    const std::vector<std::string> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    if (words.empty() || words[0].starts_with('#')) continue;
    Holder holder{words[0]};
    const bool dated = words.size() == 3 && absl::ParseCivilTime(words[2], &holder.last_day);
    if (words.size() != 2 && !dated) {
      return Invalid(place, ": it is not NAME TOKEN, or NAME TOKEN YYYY-MM-DD");
    }
    RETURN_IF_ERROR(About(place, CheckToken(words[1])));
    if (!holders.emplace(Sha256(words[1]), holder).second) {
      return Invalid(place, ": an earlier line has the same token");
    }
  }
  return holders;
}

absl::StatusOr<std::string> Tokens::Identify(std::string_view authorization, absl::Time now) {
  ASSIGN_OR_RETURN(const std::string token, BearerIn(authorization));
  const std::string digest = Sha256(token);
  const absl::MutexLock lock(mutex_);
  if (absl::AbsDuration(now - read_) >= absl::Seconds(1)) {
    holders_ = Read();
    read_ = now;
    LOG_IF(ERROR, !holders_.ok()) << holders_.status().message();
  }
  if (!holders_.ok()) return absl::UnavailableError("the server cannot read its tokens");
  const auto found = holders_->find(digest);
  if (found == holders_->end()) return absl::UnauthenticatedError("the token is not known");
  if (absl::ToCivilDay(now, absl::UTCTimeZone()) > found->second.last_day) {
    return absl::UnauthenticatedError("the token has expired");
  }
  return found->second.name;
}

absl::StatusOr<std::string> BearerIn(std::string_view authorization) {
  if (!absl::StartsWithIgnoreCase(authorization, kScheme)) {
    return absl::UnauthenticatedError("send a bearer token");
  }
  return std::string(authorization.substr(kScheme.size()));
}

absl::StatusOr<std::string> ReadBearer(const std::filesystem::path& file) {
  ASSIGN_OR_RETURN(const std::string text, ReadTextFile(file));
  const std::string_view token = absl::StripAsciiWhitespace(text);
  RETURN_IF_ERROR(About(file.string(), CheckToken(token)));
  return absl::StrCat(kScheme, token);
}

}  // namespace sonofold
