#include "common/serving/admission.h"

#include <algorithm>

namespace sonofold {
namespace {

constexpr absl::Duration kOverloadMemory = absl::Seconds(1);
constexpr absl::Duration kOverloadedLatency = absl::Milliseconds(500);

}  // namespace

absl::StatusOr<Lease> Admission::Admit(Kind kind, absl::Time now) {
  const int single = kind == Kind::kSingle ? 1 : 0;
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
  single_calls_ += single;
  return Lease(this, [single](Admission* self) {
    const absl::MutexLock ending(self->mutex_);
    --self->calls_;
    self->single_calls_ -= single;
  });
}

absl::StatusOr<Lease> Admission::Reserve(size_t bytes) {
  const absl::MutexLock lock(mutex_);
  if (bytes_ + bytes > max_bytes_) {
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
