// The folder in which the bridge keeps images until their results are in the PACS. Every step
// survives a kill or a power cut. Format version 1:
//
//   version            "1"
//   incoming/ID.dcm    being received, and not acknowledged; cleared at start
//   queue/ID.dcm       acknowledged; IDs sort by arrival, and say nothing of the patient
//   queue/ID.results   its answer, a binary sonofold.v1.ClassifyResponse, once there is one
//   failed/ID.dcm      given up on; move it back to queue/ to try again
//   failed/ID.txt      why

#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold::pacs {

// Thread-safe, as long as one thread at a time works on an ID.
class Spool {
 public:
  // Makes the folder if need be, for this user alone, and locks it until the process ends.
  static absl::StatusOr<Spool> Open(const std::filesystem::path& folder);

  static std::string NewId();
  std::filesystem::path Incoming(const std::string& id) const {
    return folder_ / "incoming" / (id + ".dcm");
  }
  std::filesystem::path Queued(const std::string& id) const {
    return folder_ / "queue" / (id + ".dcm");
  }

  // Moves an incoming image to the queue. Only after that may it be acknowledged.
  absl::Status Enqueue(const std::string& id) const;

  // Oldest first.
  std::vector<std::string> QueuedIds() const { return Ids("queue", ".dcm"); }
  std::vector<std::string> FailedIds() const { return Ids("failed", ".dcm"); }

  absl::Status SaveResults(const std::string& id, const v1::ClassifyResponse& results) const;
  std::optional<v1::ClassifyResponse> LoadResults(const std::string& id) const;

  // These two end a queued image's stay.
  absl::Status Remove(const std::string& id) const;
  absl::Status Fail(const std::string& id, std::string_view reason) const;

 private:
  std::vector<std::string> Ids(const char* part, const char* extension) const;
  std::filesystem::path Results(const std::string& id) const {
    return folder_ / "queue" / (id + ".results");
  }

  std::filesystem::path folder_;
};

}  // namespace sonofold::pacs
