#include "common/results/exam_report.h"

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "common/base/status.h"
#include "common/dicom/identity.h"
#include "common/exam/earlier_report.h"
#include "common/exam/words.h"
#include "common/results/tree.h"

namespace sonofold::results {
namespace {

using enum Relation;

// A TID 1501 group for the finding as a whole, and then one for each view.
void AddFinding(const exam::Exam& exam, const v1::Finding& finding,
                std::span<const dicom::Header> images, Tree& tree) {
  const FindingName name = NameOf(finding);
  const auto whole = [&] {
    tree.Track(name);
    tree.Site(name.side);
    for (const auto& [what, mm] : Lengths(finding)) tree.Number(what, mm, kMillimetres);
    if (finding.has_malignancy_score()) tree.Number(kScore, finding.malignancy_score(), kNoUnits);
    for (const auto& [what, value] : CodedFacts(finding)) tree.Coded(kContains, what, value);
    tree.Comment(exam::Sentence(exam::PlaceText(finding)));
    if (finding.size().cut_off()) tree.Comment("Its sizes are lower bounds.");
    tree.Comment(exam::Sentence(exam::ChangeText(exam, finding)));
    for (const std::string& caution : finding.cautions()) tree.Comment(exam::Sentence(caution));
    tree.Comment(finding.comment());
  };
  tree.Container(kMeasurementGroup, whole, "1501");
  for (const v1::FindingView& view : finding.views()) {
    const auto image = std::ranges::find(images, view.sop_instance_uid(), dicom::InstanceUid);
    if (image == images.end()) continue;
    tree.Lesion(*image, view.lesion(), name, [&] {
      tree.Text(kContains, {"111031", "DCM", "Image View"}, exam::PlaneText(view.plane()));
    });
  }
}

void AddEvaluations(const exam::Exam& exam, Tree& tree) {
  tree.Coded(kContains, {"OUTCOME", kOurScheme, "Outcome"}, OutcomeCode(exam.outcome()));
  if (const auto category = CategoryCode(exam.reading().category())) {
    tree.Coded(kContains, kAssessmentCategory, *category);
  }
  tree.Text(kContains, {"121111", "DCM", "Summary"},
            absl::StrReplaceAll(exam.summary(), {{"×", "x"}}));
  for (const auto& [number, reason] : exam::ImagesNotAssessed(exam)) {
    tree.Comment(absl::StrCat("Image ", number, " was not assessed: ", reason));
  }
  tree.Comment(exam.reading().comment());
}

void AddPredecessors(const exam::Exam& exam, v1::DicomKind kind, const std::string& own_uid,
                     DcmDataset& object) {
  for (const v1::EarlierReport& report : exam.earlier_reports()) {
    // The software's word never replaces a reader's.
    if (report.kind() != kind || report.sop_instance_uid() == own_uid ||
        (report.verified() && !exam::IsSigned(exam))) {
      continue;
    }
    DcmItem& study = AddItem(object, DCM_PredecessorDocumentsSequence);
    Put(study, {{DCM_StudyInstanceUID, exam.study().uid()}});
    DcmItem& series = AddItem(study, DCM_ReferencedSeriesSequence);
    Put(series, {{DCM_SeriesInstanceUID, report.series_instance_uid()}});
    Put(AddItem(series, DCM_ReferencedSOPSequence),
        {{DCM_ReferencedSOPClassUID, dicom::Text(object, DCM_SOPClassUID)},
         {DCM_ReferencedSOPInstanceUID, report.sop_instance_uid()}});
  }
}

}  // namespace

FindingName NameOf(const v1::Finding& finding) {
  return {exam::NameOf(finding), finding.tracking_uid(), exam::CategoryText(finding),
          finding.laterality()};
}

absl::Status WriteExamReport(const exam::Exam& exam, std::span<const dicom::Header> images,
                             const std::string& uid, DcmDataset& object) {
  const auto measurements = [&](Tree& tree) {
    for (const v1::Finding& finding : exam.findings()) AddFinding(exam, finding, images, tree);
  };
  const auto evaluations = [&](Tree& tree) { AddEvaluations(exam, tree); };
  const std::string reader = exam::IsSigned(exam) ? exam.reading().reader() : "";
  RETURN_IF_ERROR(WriteMeasurementReport(
      {exam.provenance(), images, reader, measurements, evaluations}, object));
  AddPredecessors(exam, v1::DICOM_KIND_STRUCTURED_REPORT, uid, object);
  if (reader.empty()) return absl::OkStatus();

  Put(object, {{DCM_VerificationFlag, "VERIFIED"}});
  DcmItem& observer = AddItem(object, DCM_VerifyingObserverSequence);
  const std::string institution = dicom::ValidUtf8(*images[0].attributes, DCM_InstitutionName);
  Put(observer, {{DCM_VerifyingObserverName, reader},
                 {DCM_VerifyingOrganization, institution.empty() ? "Unknown" : institution},
                 {DCM_VerificationDateTime,
                  absl::StrReplaceAll(exam.reading().signed_at(),
                                      {{"-", ""}, {":", ""}, {"T", ""}, {"Z", "+0000"}})}});
  observer.insertEmptyElement(DCM_VerifyingObserverIdentificationCodeSequence);
  v1::Reading whole = exam.reading();
  *whole.mutable_findings() = exam.findings();
  exam::StoreReading(whole, object);
  return absl::OkStatus();
}

absl::Status WriteExamPdf(const exam::Exam& exam, const std::string& pdf, const std::string& uid,
                          DcmDataset& object) {
  const bool is_signed = exam::IsSigned(exam);
  Put(object, {{DCM_SOPClassUID, UID_EncapsulatedPDFStorage},
               {DCM_Modality, "DOC"},
               {DCM_ConversionType, "WSD"},
               {DCM_BurnedInAnnotation, "YES"},
               {DCM_AcquisitionDateTime, ""},
               {DCM_DocumentTitle,
                is_signed ? "Breast ultrasound report" : "Breast ultrasound: preliminary"},
               {DCM_VerificationFlag, is_signed ? "VERIFIED" : "UNVERIFIED"},
               {DCM_MIMETypeOfEncapsulatedDocument, "application/pdf"},
               {DCM_EncapsulatedDocumentLength, absl::StrCat(pdf.size())}});
  AddCode(object, DCM_ConceptNameCodeSequence, kBreastUltrasound);
  AddPredecessors(exam, v1::DICOM_KIND_PDF, uid, object);
  return dicom::Check(
      object.putAndInsertUint8Array(DCM_EncapsulatedDocument,
                                    reinterpret_cast<const Uint8*>(pdf.data()), pdf.size()),
      "cannot store the PDF", absl::StatusCode::kInternal);
}

}  // namespace sonofold::results
