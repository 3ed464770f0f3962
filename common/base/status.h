// Making statuses, and the barrier between library exceptions and statuses.

#pragma once

#include <exception>
#include <new>
#include <string_view>
#include <utility>

// For RETURN_IF_ERROR(status) and ASSIGN_OR_RETURN(const std::string text, ReadFile(path)).
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace sonofold {

// An INVALID_ARGUMENT whose message is the parts, joined.
template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// Puts "subject: " before a failure's message.
inline absl::Status About(std::string_view subject, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(subject, ": ", status.message())};
}

template <typename T>
absl::StatusOr<T> About(std::string_view subject, absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return About(subject, result.status());
}

// The exception being handled, as a status. Call it only inside a catch block.
inline absl::Status CurrentExceptionStatus() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory");
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

// Calls `work`, which returns a Status or StatusOr. OpenCV and LibTorch throw; we do not.
template <typename Work>
auto CatchExceptions(Work&& work) -> decltype(work()) {
  try {
    return std::forward<Work>(work)();
  } catch (...) {
    return CurrentExceptionStatus();
  }
}

}  // namespace sonofold
