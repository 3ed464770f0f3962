#include "tools/commands/analyze/outputs.h"

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/base/files.h"
#include "common/base/sha256.h"
#include "common/base/status.h"
#include "common/imaging/codec.h"
#include "common/lesion/drawing/overlay.h"
#include "common/lesion/messages/json.h"
#include "tools/support/result_table.h"

namespace sonofold {
namespace {

void AddDicom(const google::protobuf::RepeatedPtrField<v1::DicomObject>& objects,
              ResultFiles& files) {
  int captures = 0;
  for (const v1::DicomObject& object : objects) {
    std::string kind = object.kind() == v1::DICOM_KIND_STRUCTURED_REPORT ? "sr" : "seg";
    if (object.kind() == v1::DICOM_KIND_SECONDARY_CAPTURE) {
      kind = ++captures == 1 ? "sc" : absl::StrCat("sc-", captures);
    }
    files[absl::StrCat(".", kind, ".dcm")] = object.data();
  }
}

void AppendLesion(std::string* text, const v1::Lesion& lesion) {
  absl::StrAppendFormat(text, "lesion at %.0f,%.0f", lesion.centre().x(), lesion.centre().y());
  if (lesion.has_track()) absl::StrAppend(text, " in frame ", lesion.frame());
  absl::StrAppend(text, ", ", SizeText(lesion));
  if (const std::string verdict = VerdictText(lesion); !verdict.empty()) {
    absl::StrAppend(text, ", ", verdict);
  }
}

}  // namespace

template <typename Response>
std::string SummaryLine(const Response& reply) {
  std::string line = reply.outcome() == v1::OUTCOME_LESIONS_FOUND
                         ? absl::StrJoin(reply.lesions(), "; ", AppendLesion)
                         : absl::StrCat(OutcomeText(reply.outcome()), ": ", reply.reason());
  if (reply.outcome() == v1::OUTCOME_LESIONS_FOUND && !reply.reason().empty()) {
    absl::StrAppend(&line, "; NOT ALL WAS ANALYSED: ", reply.reason());
  }
  if (reply.degraded()) {
    absl::StrAppend(&line, "; DEGRADED");
  }
  if constexpr (std::is_same_v<Response, v1::ClassifyResponse>) {
    if (reply.has_both_views()) {
      const v1::JointVerdict& joint = reply.both_views();
      absl::StrAppend(&line, "; from both views, ",
                      VerdictText(joint.verdict(), joint.malignancy_score()),
                      joint.reason().empty() ? "" : ": ", joint.reason());
    }
  }
  return line;
}

template <typename Response>
absl::StatusOr<ResultFiles> FilesOf(Response reply, const Input& input,
                                    std::span<const v1::FrameResult> frames) {
  ASSIGN_OR_RETURN(const cv::Mat mask, DecodeMask(reply.mask()));
  ResultFiles files = {{".mask.png", EncodePng(mask)}};
  const v1::Pictures& pictures = reply.pictures();
  for (const auto& [ending, png] : {std::pair(".overlay.png", &pictures.overlay_png()),
                                    {".votes.png", &pictures.vote_map_png()},
                                    {".saliency.png", &pictures.saliency_png()},
                                    {".heat.png", &pictures.saliency_overlay_png()}}) {
    if (!png->empty()) files[ending] = *png;
  }
  AddDicom(reply.dicom_objects(), files);
  v1::Source& source = *reply.mutable_source();
  source.set_file(SourceName(input));
  for (const auto& [ending, content] : files) (*source.mutable_results())[ending] = Sha256(content);
  reply.clear_pictures();
  reply.clear_dicom_objects();
  ASSIGN_OR_RETURN(files[kJsonEnding],
                   frames.empty() ? ToJson(reply, /*indent=*/true) : ClipToJson(reply, frames));
  return files;
}

template <typename Response>
std::vector<std::vector<std::string>> TableRows(const Response& reply) {
  const std::vector<std::string> image = {v1::Outcome_Name(reply.outcome()), reply.reason()};
  std::vector<std::vector<std::string>> rows;
  for (const v1::Lesion& lesion : reply.lesions()) {
    const v1::Axis& axis = lesion.longest_axis();
    const std::string number = absl::StrCat(rows.size() + 1);
    rows.emplace_back(image).append_range(std::vector<std::string>{
        number, NumberCell(axis.has_length_mm(), axis.length_mm(), 1),
        NumberCell(true, axis.length_px(), 0),
        NumberCell(lesion.has_malignancy_score(), lesion.malignancy_score(), 4),
        lesion.verdict() == v1::VERDICT_UNSPECIFIED ? "" : v1::Verdict_Name(lesion.verdict())});
  }
  return rows.empty() ? std::vector<std::vector<std::string>>{image} : rows;
}

template std::vector<std::vector<std::string>> TableRows(const v1::SegmentResponse&);
template std::vector<std::vector<std::string>> TableRows(const v1::ClassifyResponse&);
template std::string SummaryLine(const v1::SegmentResponse&);
template std::string SummaryLine(const v1::ClassifyResponse&);
template absl::StatusOr<ResultFiles> FilesOf(v1::SegmentResponse, const Input&,
                                             std::span<const v1::FrameResult>);
template absl::StatusOr<ResultFiles> FilesOf(v1::ClassifyResponse, const Input&,
                                             std::span<const v1::FrameResult>);

}  // namespace sonofold
