#include "services/pacs/courier.h"

#include <algorithm>

#include "absl/log/log.h"
#include "common/base/progress.h"
#include "common/client/clip_upload.h"

namespace sonofold::pacs {
namespace {

constexpr int kMaxFaults = 3;
constexpr absl::Duration kFirstPause = absl::Milliseconds(200);
constexpr absl::Duration kLongestPause = absl::Minutes(5);

// Whether the failure says nothing about the image.
bool MayPass(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsResourceExhausted(status) ||
         absl::IsDeadlineExceeded(status) || absl::IsCancelled(status) ||
         absl::IsUnimplemented(status) || absl::IsUnauthenticated(status) ||
         absl::IsAborted(status);
}

}  // namespace

bool Courier::Round() {
  peer_is_down_ = false;
  for (const std::string& id : spool_.QueuedIds()) {
    Setback& setback = setbacks_[id];
    if (absl::Now() < setback.due) continue;
    absl::Status status = CatchExceptions([&] { return Process(id); });
    if (status.ok()) {
      metrics_.Count("delivered");
      LOG(INFO) << id << " is delivered";
    } else if (!MayPass(status) && (!absl::IsInternal(status) || ++setback.faults >= kMaxFaults)) {
      LOG(WARNING) << id << " has failed: " << Printable(status.message());
      status = spool_.Fail(id, status.message());
      if (status.ok()) metrics_.Count("failed");
    }
    if (status.ok()) {
      setbacks_.erase(id);
      continue;
    }
    LOG_EVERY_N_SEC(WARNING, 30) << id << " is put off: " << Printable(status.message());
    if (peer_is_down_) return false;
    setback.pause = std::clamp(1.5 * setback.pause, kFirstPause, kLongestPause);
    setback.due = absl::Now() + setback.pause;
  }
  return true;
}

absl::Status Courier::Process(const std::string& id) {
  std::optional<v1::ClassifyResponse> results = spool_.LoadResults(id);
  if (!results) {
    ASSIGN_OR_RETURN(results, Analyze(id));
    // Kept, so that a delivery that breaks off ends with the same answer even under a new bundle.
    // On a full disk it goes ahead anyway, since only delivering makes room.
    const absl::Status saved = spool_.SaveResults(id, *results);
    LOG_IF(WARNING, !saved.ok()) << saved.message();
  }
  const absl::Status sent = deliver_(*results);
  if (absl::IsUnavailable(sent)) return PutOff("pacs", sent);
  if (absl::IsAborted(sent)) metrics_.CountRetry("pacs");
  RETURN_IF_ERROR(sent);
  return spool_.Remove(id);
}

absl::StatusOr<v1::ClassifyResponse> Courier::Analyze(const std::string& id) {
  const auto model =
      gateway_.get_model_info({.deadline = absl::Now() + absl::Seconds(10)}, {}).Wait();
  if (!model.ok()) return PutOff("gateway", About("cannot reach the gateway", model.status()));

  // A still image is a clip of one frame, and a clip is never degraded.
  const Call call{.request_id = RequestId(id), .deadline = absl::Now() + absl::Hours(1)};
  absl::StatusOr<ClipResult> clip = UploadClip(gateway_, call, spool_.Queued(id), options_);
  if (MayPass(clip.status())) metrics_.CountRetry("gateway");
  RETURN_IF_ERROR(clip.status());
  if (clip->summary.dicom_objects().empty()) {
    return Invalid(
        "the image lacks a study, series or instance UID, so results cannot refer to it");
  }
  return std::move(clip->summary);
}

absl::Status Courier::PutOff(const char* peer, const absl::Status& cause) {
  metrics_.CountRetry(peer);
  peer_is_down_ = true;
  return absl::UnavailableError(cause.message());
}

}  // namespace sonofold::pacs
