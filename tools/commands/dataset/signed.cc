#include "tools/commands/dataset/signed.h"

#include <opencv2/core.hpp>
#include <ranges>

#include "absl/strings/ascii.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/dicom/toolkit.h"
#include "common/exam/earlier_report.h"
#include "common/imaging/codec.h"
#include "common/lesion/messages/messages.h"
#include "tools/support/dataset/cells.h"

namespace sonofold {
namespace {

namespace fs = std::filesystem;

// By study.
absl::StatusOr<std::map<std::string, v1::Reading>> LatestReadings(const fs::path& folder) {
  constexpr int kEnoughToTell = 4096;
  std::map<std::string, v1::Reading> readings;
  for (const fs::path& file :
       fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
    const std::string start = ReadFileStart(file, kEnoughToTell).value_or("");
    if (!dicom::IsDicom(start) || !start.contains(UID_ComprehensiveSRStorage)) continue;
    ASSIGN_OR_RETURN(const std::string bytes, ReadFile(file));
    ASSIGN_OR_RETURN(const dicom::Header header,
                     About(file.string(), dicom::ParseAttributes(bytes)));
    ASSIGN_OR_RETURN(const auto report, About(file.string(), exam::ReadEarlierReport(header)));
    if (!report || !report->has_reading()) continue;
    v1::Reading& latest = readings[report->study().uid()];
    if (report->reading().signed_at() > latest.signed_at()) latest = report->reading();
  }
  return readings;
}

}  // namespace

absl::StatusOr<SignedOutlines> SignedOutlines::In(const fs::path& folder) {
  ASSIGN_OR_RETURN(const auto readings, LatestReadings(folder));
  SignedOutlines outlines;
  for (const auto& [study, reading] : readings) {
    for (const std::string& image : reading.normal_image_ids()) outlines.findings_[image];
    for (const v1::Finding& finding : reading.findings()) {
      for (const v1::FindingView& view : finding.views()) {
        std::vector<v1::Finding>& shown = outlines.findings_[view.image_id()];
        if (shown.empty() || shown.back().number() != finding.number())
          shown.emplace_back(finding).clear_views();
        *shown.back().add_views() = view;
      }
    }
  }
  return outlines;
}

absl::StatusOr<bool> SignedOutlines::Apply(const std::string& image_uid, const fs::path& mask_file,
                                           Listed& entry) const {
  const auto found = findings_.find(image_uid);
  if (found == findings_.end() || !entry.masks.empty()) return true;
  entry.group.clear();
  if (found->second.empty()) entry.label = LabelName(Label::kNormal);
  if (found->second.size() != 1) return found->second.empty();

  const v1::Finding& finding = found->second[0];
  ASSIGN_OR_RETURN(cv::Mat mask, DecodeMask(finding.views(0).lesion().mask()));
  for (const v1::FindingView& view : finding.views() | std::views::drop(1)) {
    ASSIGN_OR_RETURN(const cv::Mat more, DecodeMask(view.lesion().mask(), mask.size()));
    mask |= more;
  }
  RETURN_IF_ERROR(MakeFolder(mask_file.parent_path()));
  RETURN_IF_ERROR(WriteFile(mask_file, EncodePng(mask)));
  entry.masks = {mask_file};
  if (entry.notes[kBirads].empty())
    entry.notes[kBirads] = absl::AsciiStrToLower(finding.category());
  return true;
}

}  // namespace sonofold
