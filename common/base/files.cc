#include "common/base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "absl/strings/strip.h"
#include "common/base/status.h"

namespace sonofold {

namespace fs = std::filesystem;

absl::StatusOr<std::string> ReadFile(const fs::path& path, uint64_t max_bytes) {
  std::error_code error;
  const uint64_t size = fs::file_size(path, error);
  if (!error && size > max_bytes) {
    return absl::ResourceExhaustedError(absl::StrCat(
        path.string(), ": ", size, " bytes is over the limit of ", max_bytes >> 20, " MiB"));
  }
  return ReadFileStart(path, size);
}

absl::StatusOr<std::string> ReadFileStart(const fs::path& path, uint64_t bytes) {
  std::error_code error;
  const uint64_t size = fs::file_size(path, error);
  if (error) return absl::ErrnoToStatus(error.value(), path.string());
  std::ifstream file(path, std::ios::binary);
  std::string content;
  content.resize_and_overwrite(std::min(size, bytes), [&](char* into, size_t count) {
    return file.read(into, static_cast<std::streamsize>(count)).gcount();
  });
  if (!file) return absl::ErrnoToStatus(errno != 0 ? errno : EIO, path.string());
  return content;
}

absl::StatusOr<std::string> ReadTextFile(const fs::path& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  if (text.contains('\0')) {
    return Invalid(path.string(), ": not UTF-8 text; save it as UTF-8");
  }
  return std::string(absl::StripPrefix(text, "\xEF\xBB\xBF"));
}

absl::Status WriteFile(const fs::path& path, std::string_view content, Durability durability) {
  const fs::path partial = path.parent_path() / absl::StrCat(".partial-", gettid());
  std::FILE* file = std::fopen(partial.c_str(), "wb");
  if (file == nullptr) return absl::ErrnoToStatus(errno, path.string());
  const bool written = std::fwrite(content.data(), 1, content.size(), file) == content.size() &&
                       std::fflush(file) == 0 &&
                       (durability == Durability::kSurvivesKill || fsync(fileno(file)) == 0);
  if (std::fclose(file) == 0 && written && std::rename(partial.c_str(), path.c_str()) == 0) {
    return durability == Durability::kSurvivesKill ? absl::OkStatus()
                                                   : Sync(path.parent_path() / ".");
  }
  const int cause = errno;
  unlink(partial.c_str());
  return absl::ErrnoToStatus(cause, path.string());
}

absl::Status Sync(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int cause = descriptor < 0 || fsync(descriptor) != 0 ? errno : 0;
  if (descriptor >= 0) close(descriptor);
  return absl::ErrnoToStatus(cause, path.string());
}

absl::Status MakeFolder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  return absl::ErrnoToStatus(error.value(), path.string());
}

void KeepNewFilesPrivate() { umask(S_IRWXG | S_IRWXO); }

absl::StatusOr<ScratchFolder> ScratchFolder::In(const fs::path& parent) {
  std::string name = parent / ".sonofold-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) return absl::ErrnoToStatus(errno, parent.string());
  ScratchFolder folder;
  folder.path_ = {new fs::path(name), [](const fs::path* path) {
                    std::error_code ignored;
                    fs::remove_all(*path, ignored);
                    delete path;
                  }};
  return folder;
}

fs::path ShippedPath(std::string_view name) {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / name;
}

}  // namespace sonofold
