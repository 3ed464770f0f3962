#include "services/gateway/exam_file.h"

#include <algorithm>

#include "absl/strings/strip.h"
#include "common/base/sha256.h"
#include "common/dicom/identity.h"
#include "common/dicom/subject.h"
#include "common/exam/earlier_report.h"
#include "common/imaging/limits.h"
#include "common/scan/video.h"
#include "services/gateway/clip_findings.h"

namespace sonofold {
namespace {

constexpr size_t kTellingBytes = 64 << 10;

// What a file's first part says of it.
struct Glance {
  bool has_frames = false;  // It is DICOM or a video.
  bool analysable = true;
  v1::AnalyzeExamRequest found;
};

absl::StatusOr<Glance> GlanceAt(const v1::ExamFile& file) {
  const std::string_view bytes = file.data();
  Glance glance{.has_frames = dicom::IsDicom(bytes) || IsVideo(bytes)};
  v1::ExamImage& image = *glance.found.add_images();
  image.set_name(file.name());
  image.set_id(Sha256(absl::StrCat(file.name(), bytes.substr(0, kTellingBytes))).substr(0, 16));
  const absl::StatusOr<dicom::Header> header = dicom::ParseAttributes(bytes);
  if (!header.ok() || dicom::InstanceUid(*header).empty()) return glance;

  const absl::Status kind = dicom::ParseHeader(bytes).status();
  const absl::StatusOr<std::optional<v1::EarlierReport>> report = exam::ReadEarlierReport(*header);
  image.set_other_kind(report.ok() && dicom::IsOtherKind(kind));
  if (report.ok() && (dicom::ReadSubject(*header).kind == dicom::Subject::kOwnOutput ||
                      (image.other_kind() && header->pixel_bytes == 0))) {
    glance.found.clear_images();
    if (report->has_value()) *glance.found.add_earlier_reports() = **report;
    glance.analysable = false;
    return glance;
  }
  image.set_sop_instance_uid(dicom::InstanceUid(*header));
  image.set_id(image.sop_instance_uid());
  image.mutable_record()->set_dicom_header(bytes.substr(0, header->bytes));
  if (!report.ok() || image.other_kind()) {
    image.set_outcome(v1::OUTCOME_NOT_ASSESSED);
    image.set_not_assessed_reason((report.ok() ? kind : report.status()).message());
    glance.analysable = false;
  }
  return glance;
}

Future<AnalyzedClip> AnalyzePicture(const Services& services, Call call, AnalysisRequest asked,
                                    ClipFeed feed) {
  v1::Image image;
  Lease memory;
  while (std::optional<std::string> chunk = co_await feed.read()) {
    if (image.mutable_data()->append(*chunk).size() > kMaxMessageBytes) {
      co_return Invalid("the picture is over the limit of ", kMaxMessageBytes >> 20, " MiB");
    }
    memory = co_await Ready(call.Reserve(image.data().size()));
  }
  AnalysisRequest whole = co_await Ready(WithImage(asked, std::move(image)));
  ClipFindings findings(asked);
  findings.Add(co_await Analyze(services, call.ForOneFrame(), std::move(whole)));
  co_return std::move(findings).Summarize("");
}

Future<v1::ImageRecord> RecordOf(const Services& services, Call call, bool all_pictures,
                                 AnalyzedClip clip) {
  v1::ImageRecord record;
  v1::Extras just_the_scan;
  just_the_scan.set_scan(true);
  just_the_scan.set_colour(true);
  for (auto& [frame, image] : clip.key_images) {
    record.set_dicom_header(image.dicom_header());
    if (frame == clip.summary.frame()) {
      for (const auto& view : image.layout().views()) *record.add_spacings() = view.spacing();
    }
    if (!all_pictures && LesionsIn(clip.summary.lesions(), frame).empty()) continue;
    v1::ClassifyResponse blank;
    blank.set_frame(frame);
    *blank.mutable_mask() = clip.summary.mask();
    KeyImages one;
    one[frame] = std::move(image);
    v1::ClassifyResponse drawn = co_await AddExtras(services, call.ForOneFrame(), just_the_scan,
                                                    std::move(one), std::move(blank));
    (*record.mutable_pictures())[frame] = std::move(*drawn.mutable_pictures()->mutable_scan_png());
  }
  *record.mutable_result() = std::move(clip.summary);
  *record.mutable_outlines() = std::move(clip.outlines);
  co_return record;
}

// A lesion without a score is its finding's concern, since another view may have one.
std::string WhyNotAllAssessed(const v1::ClassifyResponse& result) {
  if (!result.left_out().empty()) return result.left_out(0).reason();
  return result.outcome() == v1::OUTCOME_NOT_ASSESSED && result.lesions().empty() ? result.reason()
                                                                                  : "";
}

}  // namespace

absl::StatusOr<AnalysisRequest> CheckRequest(const v1::ExamOptions& options, const Bundle& bundle) {
  v1::ClipOptions each;
  each.set_operating_point(options.operating_point());
  if (options.has_spacing()) *each.mutable_spacing() = options.spacing();
  each.mutable_extras()->set_scan(true);
  each.mutable_extras()->set_colour(true);
  each.mutable_extras()->set_segmentation(true);
  ASSIGN_OR_RETURN(AnalysisRequest asked, CheckRequest(each, bundle));
  asked.want_preview = false;
  asked.want_places = true;
  return asked;
}

Future<v1::AnalyzeExamRequest> AnalyzeExamFile(const Services& services, Call call, FileJob job) {
  const Lease memory = co_await Ready(call.Reserve(job.first.data().size()));
  Glance glance =
      co_await services.workers.Submit(call.ForOneFrame(), [&] { return GlanceAt(job.first); });
  if (!glance.analysable) co_return std::move(glance.found);

  bool begun = false;
  const ClipFeed feed{[&] {
    if (std::exchange(begun, true)) return job.further();
    return Ready<std::optional<std::string>>(std::move(*job.first.mutable_data()));
  }};
  absl::StatusOr<AnalyzedClip> clip = co_await Attempt(
      (glance.has_frames ? AnalyzeFrames : AnalyzePicture)(services, call, job.asked, feed));
  v1::ExamImage& image = *glance.found.mutable_images(0);
  if (absl::IsInvalidArgument(clip.status()) || clip.status().message() == kClipTooLarge) {
    image.set_outcome(v1::OUTCOME_NOT_ASSESSED);
    image.set_not_assessed_reason(
        absl::StripPrefix(absl::StripPrefix(clip.status().message(), "clip: "), "image: "));
    co_return std::move(glance.found);
  }
  co_await clip.status();
  image.mutable_places()->Assign(clip->places.begin(), clip->places.end());
  image.set_outcome(clip->summary.outcome());
  image.set_not_assessed_reason(WhyNotAllAssessed(clip->summary));
  image.set_sop_instance_uid(clip->summary.source().sop_instance_uid());
  if (!image.sop_instance_uid().empty()) image.set_id(image.sop_instance_uid());
  *image.mutable_record() = co_await RecordOf(services, call, job.all_pictures, *std::move(clip));
  co_return std::move(glance.found);
}

}  // namespace sonofold
