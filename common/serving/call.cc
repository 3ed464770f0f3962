#include "common/serving/call.h"

#include <algorithm>

#include "absl/random/random.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "common/serving/admission.h"

namespace sonofold {

std::string RequestId(std::string_view offered) {
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("._:+/=-").contains(c);
  };
  if (!offered.empty() && offered.size() <= 128 && std::ranges::all_of(offered, plain)) {
    return std::string(offered);
  }
  thread_local absl::BitGen random;
  return absl::StrFormat("%016x%016x", absl::Uniform<uint64_t>(random),
                         absl::Uniform<uint64_t>(random));
}

absl::Status Call::CheckWanted() const {
  if (absl::Now() >= deadline) return absl::DeadlineExceededError("the deadline has passed");
  if (cancellation.stop_requested()) return absl::CancelledError("the call was cancelled");
  return absl::OkStatus();
}

absl::StatusOr<Lease> Call::Reserve(size_t bytes) const {
  return admission == nullptr ? Lease() : admission->Reserve(bytes);
}

Call Call::ForOneFrame() const {
  Call frame = *this;
  frame.arrival = absl::Now();
  frame.deadline = std::min(deadline, frame.arrival + absl::Minutes(1));
  return frame;
}

}  // namespace sonofold
