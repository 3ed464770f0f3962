#include "common/scan/zip.h"

#include <archive.h>
#include <archive_entry.h>

#include <clocale>
#include <memory>
#include <optional>

#include "absl/cleanup/cleanup.h"
#include "common/base/status.h"
#include "common/dicom/header.h"
#include "common/imaging/image_header.h"
#include "common/imaging/limits.h"
#include "common/scan/video.h"

namespace sonofold {
namespace {

constexpr size_t kChunkBytes = 64 << 10;
constexpr int kMaxMembers = 100000;
constexpr int kMaxMembersOfARequest = 1000;
constexpr const char* kDamagedZip = "the zip is truncated or damaged";

bool IsHidden(const std::string& name) {
  return std::filesystem::path(name).filename().string().starts_with('.');
}

absl::Status Visit(const std::function<int(archive*)>& open, int max_members,
                   const OnMember& visit) {
  // In the C locale, libarchive has no name for a member whose name is not ASCII.
  static const locale_t kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const absl::Cleanup restore = [earlier = uselocale(kUtf8)] { uselocale(earlier); };
  const std::unique_ptr<archive, decltype(&archive_read_free)> zip(archive_read_new(),
                                                                   archive_read_free);
  archive_read_support_format_zip_seekable(zip.get());
  if (open(zip.get()) != ARCHIVE_OK) return Invalid(kDamagedZip);
  std::string chunk(kChunkBytes, '\0');
  const ReadSome read = [&]() -> absl::StatusOr<std::string_view> {
    const la_ssize_t size = archive_read_data(zip.get(), chunk.data(), chunk.size());
    if (size < 0) return Invalid(kDamagedZip);
    return std::string_view(chunk).substr(0, size);
  };
  for (int members = 0; members <= max_members; ++members) {
    archive_entry* member = nullptr;
    const int result = archive_read_next_header(zip.get(), &member);
    if (result == ARCHIVE_EOF) return absl::OkStatus();
    if (result < ARCHIVE_WARN) return Invalid(kDamagedZip);
    if (archive_entry_is_encrypted(member) != 0) return Invalid("the zip has a password");
    const char* stored = archive_entry_pathname(member);
    const std::string name = stored == nullptr ? absl::StrCat("member-", members) : stored;
    if (archive_entry_filetype(member) == AE_IFREG && !IsHidden(name))
      RETURN_IF_ERROR(visit(name, read));
  }
  return Invalid("the zip has over ", max_members, " members");
}

bool StartsImage(std::string_view start) {
  if (dicom::IsDicom(start)) return !dicom::IsOtherKind(dicom::ParseHeader(start).status());
  return FormatOf(start) || IsVideo(start);
}

}  // namespace

absl::Status ForEachInZip(const std::filesystem::path& archive, const OnMember& visit) {
  return Visit(
      [&](auto* zip) { return archive_read_open_filename(zip, archive.c_str(), kChunkBytes); },
      kMaxMembers, visit);
}

absl::StatusOr<std::string> OnlyImageInZip(std::string_view archive) {
  std::optional<std::string> image;
  const auto keep = [&](const std::string&, const ReadSome& read) -> absl::Status {
    ASSIGN_OR_RETURN(std::string_view chunk, read());
    if (!StartsImage(chunk)) return absl::OkStatus();
    if (image) return Invalid("the zip holds several images; send each by itself");
    for (image.emplace(); !chunk.empty();) {
      if (image->append(chunk).size() > kMaxMessageBytes) {
        return Invalid("the zip's image is over the limit of ", kMaxMessageBytes >> 20, " MiB");
      }
      ASSIGN_OR_RETURN(chunk, read());
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(Visit(
      [&](auto* zip) { return archive_read_open_memory(zip, archive.data(), archive.size()); },
      kMaxMembersOfARequest, keep));
  if (!image) return Invalid("the zip holds no image");
  return *std::move(image);
}

}  // namespace sonofold
