#include <algorithm>
#include <ranges>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/base/plug_in.h"
#include "common/exam/pictures.h"
#include "common/exam/words.h"
#include "common/imaging/network_input.h"
#include "common/lesion/drawing/overlay.h"
#include "common/report/report.h"
#include "common/report/typeset.h"

namespace sonofold::report {
namespace {

using exam::Exam;

// Keeps a name in Arabic or Hebrew from reordering the numbers beside it.
std::string Isolated(const std::string& text) {
  return text.empty() ? "" : "\u2068" + text + "\u2069";  // NOLINT(misc-misleading-bidirectional)
}

int NumberOf(const Exam& exam, const std::string& image_id) {
  return static_cast<int>(std::ranges::find(exam.images(), image_id, &v1::ExamImage::id) -
                          exam.images().begin()) +
         1;
}

std::string ViewText(const Exam& exam, const v1::FindingView& view) {
  const int number = NumberOf(exam, view.image_id());
  const bool cine = exam.images(number - 1).record().result().frame_count() > 1;
  const std::string plane = exam::PlaneText(view.plane());
  return absl::StrCat("image ", number, cine ? absl::StrCat(" frame ", view.lesion().frame()) : "",
                      plane.empty() ? "" : " (" + plane + ")");
}

absl::StatusOr<Figure> FigureOf(const Exam& exam, const v1::Finding& finding,
                                const v1::FindingView& view) {
  const v1::ExamImage& image = exam.images(NumberOf(exam, view.image_id()) - 1);
  v1::Lesion lesion = view.lesion();
  lesion.set_verdict(exam::ToneOf(finding));
  ASSIGN_OR_RETURN(const cv::Mat scan, exam::PictureOf(image, lesion.frame()));
  const auto& areas = image.record().result().scan_areas();
  const bool placed = lesion.scan_area() >= 0 && lesion.scan_area() < areas.size();
  const cv::Mat key = DrawKeyImage(
      scan, placed ? FromMessage(areas[lesion.scan_area()]) : cv::Rect({}, scan.size()), lesion);
  const cv::Size size = ShrinkToFit(key.size(), kMaxPreviewSide);
  const Spacing spacing = FromMessage(lesion.spacing());
  return Figure{EncodePreview(key), size.width, size.height,
                IsPlausible(spacing) ? spacing.y / spacing.x : 1,
                exam::Sentence(ViewText(exam, view) + ": " + SizeText(lesion))};
}

absl::StatusOr<Section> FindingSection(const Exam& exam, const v1::Finding& finding) {
  const v1::Descriptors& terms = finding.descriptors();
  const std::string place = exam::PlaceText(finding);
  Section section{
      .heading = exam::NameOf(finding) + ": " + exam::CategoryText(finding),
      .warnings =
          std::ranges::to<std::vector>(finding.cautions() | std::views::transform(exam::Sentence)),
      .facts = {{"Place", place.empty() ? "unknown" : place},
                {"Size", exam::SizeText(finding)},
                {"Depth of centre",
                 finding.has_size() ? absl::StrFormat("%.1f mm", finding.size().depth_mm()) : ""},
                {"Change", exam::ChangeText(exam, finding)},
                {"Shape", terms.shape()},
                {"Orientation", terms.orientation()},
                {"Margin", terms.margin()},
                {"Echo pattern", terms.echo_pattern()},
                {"Posterior features", terms.posterior_features()},
                {"Software's score",
                 finding.has_malignancy_score()
                     ? absl::StrFormat("%.2f, which suggests %s", finding.malignancy_score(),
                                       finding.suggested_category())
                     : ""},
                {"Seen in", absl::StrJoin(finding.views(), ", ",
                                          [&](std::string* text, const auto& view) {
                                            *text += ViewText(exam, view);
                                          })},
                {"Comment", finding.comment()}}};
  const auto& views = finding.views();
  auto second = std::ranges::find_if(views, [&](const v1::FindingView& view) {
    return view.plane() != v1::PLANE_UNSPECIFIED && view.plane() != views[0].plane();
  });
  if (second == views.end()) second = views.begin() + 1;
  for (const auto& view : {views.begin(), second}) {
    if (view == views.end()) continue;
    ASSIGN_OR_RETURN(section.figures.emplace_back(), FigureOf(exam, finding, *view));
  }
  return section;
}

Section ImagesSection(const Exam& exam) {
  Section section{.heading = "Images"};
  for (const auto& [index, image] : std::views::enumerate(exam.images())) {
    std::vector<std::string> parts;
    if (!image.findings().empty())
      parts.push_back("finding " + absl::StrJoin(image.findings(), ", "));
    if (std::ranges::contains(exam.reading().normal_image_ids(), image.id())) {
      parts.emplace_back("normal, by the reader");
    } else if (!image.not_assessed_reason().empty()) {
      parts.push_back("NOT ASSESSED: " + image.not_assessed_reason());
    }
    if (parts.empty()) parts.emplace_back("no finding");
    const std::string file = std::filesystem::path(image.name()).filename();
    section.facts.emplace_back(
        absl::StrCat("Image ", index + 1),
        absl::StrJoin(parts, "; ") + (file.empty() ? "" : "  [" + Isolated(file) + "]"));
  }
  return section;
}

std::vector<Section> Opening(const Exam& exam) {
  const v1::Patient& patient = exam.patient();
  const v1::Study& study = exam.study();
  Section who{.facts = {{"Patient", exam.study().uid().empty() && patient.id().empty()
                                        ? "not named by these files"
                                        : Isolated(exam::NameText(patient.name()))},
                        {"Patient ID", patient.id()},
                        {"Born", exam::DateText(patient.birth_date())},
                        {"Sex", patient.sex()},
                        {"Study date", exam::DateText(study.date())},
                        {"Accession number", study.accession_number()},
                        {"Compared with", exam::DateText(exam.prior().date())}}};
  (exam::IsSigned(exam) ? who.paragraphs : who.warnings)
      .push_back(exam::Sentence(exam::StatusText(exam)));
  Section summary{.heading = "Summary", .paragraphs = exam::SummaryLines(exam)};
  if (!exam::ImagesNotAssessed(exam).empty()) {
    summary.warnings.push_back(summary.paragraphs[0]);
    summary.paragraphs.erase(summary.paragraphs.begin());
  }
  if (!exam.reading().comment().empty()) summary.paragraphs.push_back(exam.reading().comment());
  for (const v1::Finding& earlier : exam.unmatched_prior_findings()) {
    summary.facts.emplace_back(
        absl::StrCat("Prior finding ", earlier.number()),
        "no match: " + exam::PlaceText(earlier) + " " + exam::SizeText(earlier));
  }
  return {who, summary};
}

}  // namespace

absl::StatusOr<std::string> MakePdf(const Exam& exam, const ForEach& for_each) {
  static const auto kTypeset = LoadPlugIn<decltype(SonofoldTypeset)>("pdf", "SonofoldTypeset");
  RETURN_IF_ERROR(kTypeset.status());
  Document document{
      .title = "Breast ultrasound",
      .head = absl::StrJoin({Isolated(exam::NameText(exam.patient().name())), exam.patient().id(),
                             exam::DateText(exam.study().date()),
                             std::string(exam::IsSigned(exam) ? "Signed" : "PRELIMINARY")},
                            "    "),
      .foot = absl::StrCat(
          exam.provenance().notice(),
          " The score is not this patient's risk, and a suggested category is no diagnosis. Model ",
          exam.provenance().bundle_digest().substr(0, 23), " ", exam.provenance().calibration()),
      .sections = Opening(exam)};
  std::vector<Section> findings(exam.findings_size());
  RETURN_IF_ERROR(TryEach(for_each, exam.findings_size(), [&](int i) -> absl::Status {
    ASSIGN_OR_RETURN(findings[i], FindingSection(exam, exam.findings(i)));
    return absl::OkStatus();
  }));
  document.sections.append_range(findings | std::views::as_rvalue);
  document.sections.push_back(ImagesSection(exam));
  std::string pdf;
  if (!(*kTypeset)(ShippedPath("fonts").c_str(), document, pdf))
    return absl::InternalError("cannot write the PDF");
  return pdf;
}

}  // namespace sonofold::report
