#include "services/pacs/spool.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/serving/call.h"

namespace sonofold::pacs {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kVersion = "2";

absl::Status Move(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) return absl::ErrnoToStatus(errno, to.string());
  return Sync(to.parent_path());
}

absl::Status Delete(const fs::path& path) {
  std::error_code error;
  fs::remove(path, error);
  return absl::ErrnoToStatus(error.value(), path.string());
}

absl::Status CheckVersion(const fs::path& folder) {
  const fs::path file = folder / "version";
  if (!fs::exists(file)) {
    if (fs::exists(folder / "incoming") || fs::exists(folder / "queue")) {
      return Invalid(folder.string(), " is in use for something other than a spool");
    }
  } else {
    ASSIGN_OR_RETURN(const std::string text, ReadTextFile(file));
    const std::string_view version = absl::StripAsciiWhitespace(text);
    if (version == kVersion) return absl::OkStatus();
    if (version != "1") return Invalid(folder.string(), " is a spool of a later release");
  }
  return WriteFile(file, absl::StrCat(kVersion, "\n"), Durability::kSurvivesPowerCut);
}

}  // namespace

absl::StatusOr<Spool> Spool::Open(const fs::path& folder) {
  RETURN_IF_ERROR(MakeFolder(folder));
  const int lock = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (lock < 0) return absl::ErrnoToStatus(errno, folder.string());
  if (flock(lock, LOCK_EX | LOCK_NB) != 0) {
    return absl::FailedPreconditionError("another bridge is using " + folder.string());
  }
  RETURN_IF_ERROR(CheckVersion(folder));
  for (const char* part : {"incoming", "queue", "studies", "open", "failed"}) {
    RETURN_IF_ERROR(MakeFolder(folder / part));
    fs::permissions(folder / part, fs::perms::owner_all);
  }
  RETURN_IF_ERROR(Sync(folder));

  Spool spool;
  spool.folder_ = folder;
  for (const std::string& id : spool.Ids("incoming", ".dcm")) {
    RETURN_IF_ERROR(Delete(spool.Incoming(id)));
  }
  for (const fs::path& entry : fs::directory_iterator(folder / "queue")) {
    // What a kill left of results, or of their writing.
    const bool orphan = entry.extension() == ".results" && !fs::exists(spool.Queued(entry.stem()));
    if (orphan || entry.filename().string().starts_with(".partial-")) {
      RETURN_IF_ERROR(Delete(entry));
    }
  }
  return spool;
}

std::string Spool::NewId() {
  return absl::FormatTime("%Y%m%dT%H%M%E6SZ-", absl::Now(), absl::UTCTimeZone()) +
         RequestId().substr(0, 8);
}

absl::Status Spool::Enqueue(const std::string& id) const {
  RETURN_IF_ERROR(Sync(Incoming(id)));
  return Move(Incoming(id), Queued(id));
}

std::vector<std::string> Spool::Ids(const char* part, const char* extension) const {
  std::vector<std::string> ids;
  std::error_code error;
  for (const fs::path& entry : fs::directory_iterator(folder_ / part, error)) {
    if (entry.extension() == extension) ids.push_back(entry.stem());
  }
  std::ranges::sort(ids);
  return ids;
}

absl::Status Spool::SaveResults(const std::string& id, const v1::ClassifyResponse& results) const {
  return WriteFile(Results(id), results.SerializeAsString(), Durability::kSurvivesPowerCut);
}

std::optional<v1::ClassifyResponse> Spool::LoadResults(const std::string& id) const {
  const absl::StatusOr<std::string> bytes = ReadFile(Results(id));
  v1::ClassifyResponse results;
  if (!bytes.ok() || !results.ParseFromString(*bytes) || results.dicom_objects().empty()) {
    return std::nullopt;
  }
  return results;
}

absl::Status Spool::Remove(const std::string& id) const {
  RETURN_IF_ERROR(Delete(Queued(id)));  // First: without its results it would be analysed anew.
  RETURN_IF_ERROR(Delete(folder_ / "failed" / (id + ".txt")));
  return Delete(Results(id));
}

absl::Status Spool::Fail(const std::string& id, std::string_view reason) const {
  const fs::path failed = folder_ / "failed";
  RETURN_IF_ERROR(
      WriteFile(failed / (id + ".txt"), absl::StrCat(reason, "\n"), Durability::kSurvivesPowerCut));
  RETURN_IF_ERROR(Move(Queued(id), failed / (id + ".dcm")));
  return Delete(Results(id));
}

absl::Duration Spool::Age(const fs::path& file) {
  std::error_code gone;
  const fs::file_time_type written = fs::last_write_time(file, gone);
  return gone ? absl::ZeroDuration() : absl::FromChrono(fs::file_time_type::clock::now() - written);
}

absl::Status Spool::SaveRecord(const std::string& key, const std::string& id,
                               const v1::AnalyzeExamRequest& record) const {
  RETURN_IF_ERROR(MakeFolder(folder_ / "studies" / key));
  RETURN_IF_ERROR(Sync(folder_ / "studies"));
  return WriteFile(folder_ / "studies" / key / (id + ".record"), record.SerializeAsString(),
                   Durability::kSurvivesPowerCut);
}

absl::Status Spool::AddToStudy(const std::string& key, const std::string& id,
                               const v1::AnalyzeExamRequest& record) const {
  RETURN_IF_ERROR(SaveRecord(key, id, record));
  return WriteFile(Marker(key), "", Durability::kSurvivesPowerCut);
}

absl::StatusOr<v1::AnalyzeExamRequest> Spool::LoadStudy(const std::string& key) const {
  v1::AnalyzeExamRequest all;
  for (const std::string& id : Ids(("studies/" + key).c_str(), ".record")) {
    ASSIGN_OR_RETURN(const std::string bytes,
                     ReadFile(folder_ / "studies" / key / (id + ".record")));
    if (!all.MergeFromString(bytes)) return absl::DataLossError("the record " + id + " is damaged");
  }
  return all;
}

absl::Status Spool::CloseStudy(const std::string& key, const v1::AnalyzeExamRequest& filed) const {
  // On a full disk the next report only fails to name this one.
  SaveRecord(key, NewId(), filed).IgnoreError();
  RETURN_IF_ERROR(Delete(folder_ / "failed" / (key + ".study")));
  RETURN_IF_ERROR(Delete(folder_ / "failed" / (key + ".txt")));
  return Delete(Marker(key));
}

absl::Status Spool::FailStudy(const std::string& key, std::string_view reason) const {
  const fs::path failed = folder_ / "failed";
  RETURN_IF_ERROR(WriteFile(failed / (key + ".txt"), absl::StrCat(reason, "\n"),
                            Durability::kSurvivesPowerCut));
  return Move(Marker(key), failed / (key + ".study"));
}

void Spool::ForgetStudies(absl::Duration age) const {
  for (const std::string& key : Ids("studies", "")) {
    std::error_code error;
    if (Age(folder_ / "studies" / key) > age && !fs::exists(Marker(key), error) &&
        !fs::exists(folder_ / "failed" / (key + ".study"), error)) {
      fs::remove_all(folder_ / "studies" / key, error);
    }
  }
}

}  // namespace sonofold::pacs
