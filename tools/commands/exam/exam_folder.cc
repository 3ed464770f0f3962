#include "tools/commands/exam/exam_folder.h"

#include <map>

#include "common/base/files.h"
#include "common/base/sha256.h"
#include "common/lesion/messages/json.h"

namespace sonofold {
namespace {

namespace fs = std::filesystem;

constexpr const char* kChecksums = "SHA256SUMS";

std::string ChecksumLine(const std::string& name, const std::string& content) {
  return absl::StrCat(Sha256(content), "  ", name, "\n");
}

bool IsUntouched(const fs::path& folder) {
  const absl::StatusOr<std::string> sums = ReadFile(folder / kChecksums);
  if (!sums.ok() || fs::is_symlink(folder)) return false;
  return std::ranges::all_of(fs::directory_iterator(folder), [&](const fs::path& file) {
    return file.filename() == kChecksums ||
           sums->contains(ChecksumLine(file.filename(), ReadFile(file).value_or("")));
  });
}

}  // namespace

absl::StatusOr<fs::path> ClaimExamFolder(const fs::path& folder) {
  for (int n = 1;; ++n) {
    fs::path place = n == 1 ? folder.string() : absl::StrCat(folder.string(), "-", n);
    if (!fs::exists(fs::symlink_status(place))) return place;
    if (!IsUntouched(place)) continue;
    std::error_code error;
    fs::remove_all(place, error);
    RETURN_IF_ERROR(absl::ErrnoToStatus(error.value(), place.string()));
    return place;
  }
}

absl::Status WriteExamFolder(const fs::path& folder, v1::AnalyzeExamResponse exam) {
  static const std::map<v1::DicomKind, const char*> kEndings = {
      {v1::DICOM_KIND_SECONDARY_CAPTURE, "sc"}, {v1::DICOM_KIND_SEGMENTATION, "seg"}};
  std::map<std::string, std::string> files = {{"report.pdf", exam.pdf()},
                                              {"report.fhir.json", exam.fhir_json()}};
  std::map<v1::DicomKind, int> counts;
  for (v1::DicomObject& object : *exam.mutable_dicom_objects()) {
    const v1::DicomKind kind = object.kind();
    const std::string name = kEndings.contains(kind)
                                 ? absl::StrCat(++counts[kind], ".", kEndings.at(kind))
                             : kind == v1::DICOM_KIND_PDF ? "report.pdf"
                                                          : "report.sr";
    files[name + ".dcm"] = std::move(*object.mutable_data());
  }
  exam.clear_pdf();
  exam.clear_fhir_json();
  exam.clear_dicom_objects();
  ASSIGN_OR_RETURN(files["exam.json"], ToJson(exam, /*indent=*/true));

  ASSIGN_OR_RETURN(const ScratchFolder scratch, ScratchFolder::In(folder.parent_path()));
  const fs::path stage = scratch.path() / "exam";
  RETURN_IF_ERROR(MakeFolder(stage));
  std::string sums;
  for (const auto& [name, content] : files) {
    RETURN_IF_ERROR(WriteFile(stage / name, content));
    sums += ChecksumLine(name, content);
  }
  RETURN_IF_ERROR(WriteFile(stage / kChecksums, sums));
  std::error_code error;
  fs::rename(stage, folder, error);
  return absl::ErrnoToStatus(error.value(), folder.string());
}

}  // namespace sonofold
