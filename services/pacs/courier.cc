#include "services/pacs/courier.h"

#include <algorithm>

#include "absl/log/log.h"
#include "common/base/progress.h"

namespace sonofold::pacs {
namespace {

constexpr int kMaxFaults = 3;
constexpr absl::Duration kFirstPause = absl::Milliseconds(200);
constexpr absl::Duration kLongestPause = absl::Minutes(5);

}  // namespace

bool Courier::Round() {
  const auto take_image = [&](const std::string& id) {
    const auto give_up = [&](std::string_view reason) {
      metrics_.Count("failed");
      return spool_.Fail(id, reason);
    };
    return Try(id, [&] { return filer_.TakeImage(id); }, give_up);
  };
  const auto file_study = [&](const std::string& key) {
    const auto give_up = [&](std::string_view reason) {
      metrics_.CountStudy("failed");
      return spool_.FailStudy(key, reason);
    };
    return Try(key, [&] { return filer_.FileStudy(key); }, give_up);
  };
  return std::ranges::all_of(spool_.QueuedIds(), take_image) &&
         std::ranges::all_of(filer_.DueStudies(), file_study);
}

bool Courier::Try(const std::string& id, absl::FunctionRef<absl::Status()> attempt,
                  absl::FunctionRef<absl::Status(std::string_view)> give_up) {
  Setback& setback = setbacks_[id];
  if (absl::Now() < setback.due) return true;
  absl::Status status = CatchExceptions(attempt);
  if (!status.ok() && !MayPass(status) &&
      (!absl::IsInternal(status) || ++setback.faults >= kMaxFaults)) {
    LOG(WARNING) << id << " has failed: " << Printable(status.message());
    status = give_up(status.message());
  }
  if (status.ok()) {
    setbacks_.erase(id);
    return true;
  }
  LOG_EVERY_N_SEC(WARNING, 30) << id << " is put off: " << Printable(status.message());
  if (absl::IsUnavailable(status) && status.message().starts_with("cannot reach")) return false;
  setback.pause = std::clamp(1.5 * setback.pause, kFirstPause, kLongestPause);
  setback.due = absl::Now() + setback.pause;
  return true;
}

}  // namespace sonofold::pacs
