// The folder in which the bridge keeps images until their results are in the PACS. Every step
// survives a kill or a power cut. Format version 2, which adds the three kinds of study file to 1:
//
//   version                "2"
//   incoming/ID.dcm        being received, and not acknowledged; cleared at start
//   queue/ID.dcm           acknowledged; IDs sort by arrival, and say nothing of the patient
//   queue/ID.results       of an image that is filed by itself: a binary
//   sonofold.v1.ClassifyResponse studies/KEY/*.record   each a binary
//   sonofold.v1.AnalyzeExamRequest: an image or filed reports open/KEY.study         it has records
//   that are not filed; last written when the latest came failed/ID.dcm          given up on; move
//   it back to queue/ to try again failed/KEY.study       the same for a study; move it back to
//   open/ failed/*.txt           why

#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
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
  size_t FailedCount() const {
    return Ids("failed", ".dcm").size() + Ids("failed", ".study").size();
  }

  absl::Status SaveResults(const std::string& id, const v1::ClassifyResponse& results) const;
  std::optional<v1::ClassifyResponse> LoadResults(const std::string& id) const;

  // These two end a queued image's stay.
  absl::Status Remove(const std::string& id) const;
  absl::Status Fail(const std::string& id, std::string_view reason) const;

  // Opens the study, or starts its quiet time anew. A record replaces one of the same `id`.
  absl::Status AddToStudy(const std::string& key, const std::string& id,
                          const v1::AnalyzeExamRequest& record) const;
  // All of its records as one.
  absl::StatusOr<v1::AnalyzeExamRequest> LoadStudy(const std::string& key) const;

  std::vector<std::string> OpenStudies() const { return Ids("open", ".study"); }
  absl::Duration QuietTime(const std::string& key) const { return Age(Marker(key)); }
  absl::Duration WaitOf(const std::string& id) const { return Age(Queued(id)); }

  // These two close an open study. Its records stay, in case more of it comes.
  absl::Status CloseStudy(const std::string& key, const v1::AnalyzeExamRequest& filed) const;
  absl::Status FailStudy(const std::string& key, std::string_view reason) const;

  // Deletes the records of each study that was filed longer ago.
  void ForgetStudies(absl::Duration age) const;

 private:
  static absl::Duration Age(const std::filesystem::path& file);
  std::filesystem::path Marker(const std::string& key) const {
    return folder_ / "open" / (key + ".study");
  }
  absl::Status SaveRecord(const std::string& key, const std::string& id,
                          const v1::AnalyzeExamRequest& record) const;
  std::vector<std::string> Ids(const char* part, const char* extension) const;
  std::filesystem::path Results(const std::string& id) const {
    return folder_ / "queue" / (id + ".results");
  }

  std::filesystem::path folder_;
};

}  // namespace sonofold::pacs
