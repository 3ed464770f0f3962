#include "common/serving/admission.h"

#include <algorithm>
#include <array>
#include <utility>

namespace sonofold {
namespace {

constexpr absl::Duration kOverloadMemory = absl::Seconds(1);
constexpr absl::Duration kOverloadedLatency = absl::Milliseconds(500);

constexpr size_t kLittleBytes = 40 << 20;  // One request of the largest size, and some small ones.

}  // namespace

absl::StatusOr<Lease> Admission::AdmitSingle(absl::Time now) {
  const absl::MutexLock lock(mutex_);
  const int64_t pace =
      answers_.end() - std::ranges::lower_bound(answers_, now - kOverloadedLatency);
  const bool overloaded = now - last_refusal_ < kOverloadMemory;
  if (calls_ >= max_calls_ ||
      (overloaded && single_calls_ >= std::max<int64_t>(pace, (max_calls_ + 7) / 8))) {
    last_refusal_ = now;
    return absl::ResourceExhaustedError(
        absl::StrCat("the server is busy with ", calls_, " calls; try again"));
  }
  ++calls_;
  ++single_calls_;
  return Lease(this, [](Admission* self) {
    const absl::MutexLock ending(self->mutex_);
    --self->calls_;
    --self->single_calls_;
  });
}

absl::StatusOr<Lease> Admission::AdmitStream(const std::string& caller,
                                             const std::string& connection) {
  const auto quarters = [&](int count) { return std::max(1, count * max_calls_ / 4); };
  const std::array holders = {"caller " + caller, "connection " + connection};
  const absl::MutexLock lock(mutex_);
  if (std::cmp_greater_equal(stream_holders_.count(holders[0]), quarters(2)) ||
      std::cmp_greater_equal(stream_holders_.count(holders[1]), quarters(1))) {
    return absl::ResourceExhaustedError(
        "this caller has its share of streams open; end one, and try again");
  }
  if (calls_ >= max_calls_ || calls_ - single_calls_ >= quarters(3)) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the server is busy with ", calls_, " calls; try again"));
  }
  ++calls_;
  stream_holders_.insert_range(holders);
  return Lease(this, [holders](Admission* self) {
    const absl::MutexLock ending(self->mutex_);
    --self->calls_;
    for (const std::string& holder : holders) self->stream_holders_.extract(holder);
  });
}

absl::StatusOr<Lease> Admission::Reserve(size_t bytes) {
  const absl::MutexLock lock(mutex_);
  if (bytes > 0 && bytes_ + bytes > max_bytes_ && bytes_ > kLittleBytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the server is busy with ", bytes_ >> 20, " MiB of images; try again"));
  }
  bytes_ += bytes;
  return Lease(this, [bytes](Admission* self) {
    const absl::MutexLock ending(self->mutex_);
    self->bytes_ -= bytes;
  });
}

void Admission::CountAnswer(absl::Time now) {
  const absl::MutexLock lock(mutex_);
  answers_.push_back(answers_.empty() ? now : std::max(now, answers_.back()));
  if (std::ssize(answers_) > max_calls_) answers_.pop_front();
}

}  // namespace sonofold
