#include "common/results/exam_results.h"

#include <ranges>

#include "common/base/status.h"
#include "common/dicom/uid.h"
#include "common/exam/pictures.h"
#include "common/exam/words.h"
#include "common/lesion/drawing/overlay.h"
#include "common/results/exam_report.h"
#include "common/results/filing.h"

namespace sonofold {
namespace {

absl::StatusOr<DicomObjects> ImageResults(const exam::Exam& exam, const v1::ExamImage& image,
                                          const v1::ExamExtras& wanted) {
  v1::ClassifyResponse reply = image.record().result();
  reply.clear_lesions();
  reply.set_outcome(v1::OUTCOME_LESIONS_FOUND);
  reply.set_reason(image.not_assessed_reason());
  ImageAnswer answer{image.record().dicom_header(), reply, image.record().outlines()};
  if (exam::IsSigned(exam)) answer.reader = exam.reading().reader();
  // Any outline may be the reader's own.
  if (exam.has_reading()) reply.mutable_provenance()->set_method(v1::METHOD_POINT_NETWORK);
  std::vector<std::string> captions;
  for (const int number : image.findings()) {
    const v1::Finding& finding = exam.findings(number - 1);
    for (const v1::FindingView& view : finding.views()) {
      if (view.image_id() != image.id()) continue;
      (*reply.add_lesions() = view.lesion()).set_verdict(exam::ToneOf(finding));
      const FindingName& name = answer.findings.emplace_back(results::NameOf(finding));
      captions.push_back(absl::StrCat(name.label, ": ", name.category));
    }
  }
  Overlays overlays;
  for (const v1::Lesion& lesion : reply.lesions()) {
    if (!wanted.secondary_capture() || overlays.contains(lesion.frame())) continue;
    ASSIGN_OR_RETURN(const cv::Mat picture, exam::PictureOf(image, lesion.frame()));
    overlays[lesion.frame()] = DrawOverlay(picture, reply, lesion.frame(), captions);
  }
  v1::Extras kinds;
  kinds.set_secondary_capture(wanted.secondary_capture());
  kinds.set_segmentation(wanted.segmentation());
  return MakeDicomResults(answer, overlays, kinds);
}

// All that makes one report differ from another, but for the last digits of its scores.
std::string Substance(const exam::Exam& exam, const dicom::Header& first_image) {
  std::string text =
      absl::StrCat(results::CopiedText(first_image), exam.provenance().bundle_digest(),
                   exam.summary(), exam.reading().SerializeAsString());
  for (const v1::ExamImage& image : exam.images()) absl::StrAppend(&text, image.id(), "/");
  for (const v1::Finding& finding : exam.findings()) {
    absl::StrAppend(&text, finding.tracking_uid(), finding.descriptors().SerializeAsString(),
                    finding.comment());
    for (const v1::FindingView& view : finding.views()) {
      absl::StrAppend(&text, view.image_id(), view.plane(),
                      view.lesion().mask().SerializeAsString());
    }
  }
  return text;
}

}  // namespace

absl::StatusOr<DicomObjects> MakeExamResults(const exam::Exam& exam, const std::string& pdf,
                                             const v1::ExamExtras& wanted,
                                             const ForEach& for_each) {
  std::vector<const v1::ExamImage*> with_findings;
  std::vector<dicom::Header> headers;
  for (const v1::ExamImage& image : exam.images()) {
    const std::string& bytes = image.record().dicom_header();
    if (bytes.empty() || image.other_kind()) continue;
    ASSIGN_OR_RETURN(dicom::Header header, image.record().has_result()
                                               ? dicom::ParseHeader(bytes)
                                               : dicom::ParseAttributes(bytes));
    if (results::CanBeReferenced(header)) headers.push_back(std::move(header));
    if (!image.findings().empty()) with_findings.push_back(&image);
  }
  std::vector<DicomObjects> by_image(with_findings.size());
  RETURN_IF_ERROR(TryEach(for_each, static_cast<int>(by_image.size()), [&](int i) -> absl::Status {
    ASSIGN_OR_RETURN(by_image[i], ImageResults(exam, *with_findings[i], wanted));
    return absl::OkStatus();
  }));
  DicomObjects objects;
  for (v1::DicomObject& object : by_image | std::views::join) objects.Add(std::move(object));
  if (headers.empty()) return objects;

  const std::string substance = Substance(exam, headers[0]);
  const auto add = [&](v1::DicomKind kind, auto write) -> absl::Status {
    const results::Filing filing{
        .kind = kind,
        .instance_uid = dicom::UidFor(substance + v1::DicomKind_Name(kind)),
        .instance_number = 1 + static_cast<int>(std::ranges::count(exam.earlier_reports(), kind,
                                                                   &v1::EarlierReport::kind)),
        .version = results::Version(exam.provenance()),
        .signed_by_reader = exam::IsSigned(exam)};
    const auto with_uid = [&](DcmDataset& object) { return write(filing.instance_uid, object); };
    ASSIGN_OR_RETURN(*objects.Add(), results::MakeObject(headers[0], filing, with_uid));
    return absl::OkStatus();
  };
  if (wanted.dicom_pdf()) {
    RETURN_IF_ERROR(add(v1::DICOM_KIND_PDF,
                        std::bind_front(results::WriteExamPdf, std::cref(exam), std::cref(pdf))));
  }
  if (wanted.structured_report()) {
    RETURN_IF_ERROR(
        add(v1::DICOM_KIND_STRUCTURED_REPORT,
            std::bind_front(results::WriteExamReport, std::cref(exam), std::span(headers))));
  }
  return objects;
}

}  // namespace sonofold
