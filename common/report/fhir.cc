#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/civil_time.h"
#include "common/dicom/uid.h"
#include "common/exam/codes.h"
#include "common/exam/words.h"
#include "common/report/report.h"

namespace sonofold::report {
namespace {

using Json = nlohmann::ordered_json;

// FHIR has no name for our own scheme or for BI-RADS's, so those terms go as text.
Json Concept(const Code& code) {
  static const std::map<std::string, const char*> kSystems = {
      {"SCT", "http://snomed.info/sct"},
      {"LN", "http://loinc.org"},
      {"DCM", "http://dicom.nema.org/resources/ontology/DCM"}};
  Json term = {{"text", code.meaning}};
  if (const auto system = kSystems.find(code.scheme); system != kSystems.end()) {
    term["coding"].push_back({{"system", system->second}, {"code", code.value}});
  }
  return term;
}

Json Quantity(double value, const char* unit) {
  return {
      {"value", value}, {"unit", unit}, {"system", "http://unitsofmeasure.org"}, {"code", unit}};
}

Json DicomUid(const std::string& uid) {
  return {{"system", "urn:dicom:uid"}, {"value", "urn:oid:" + uid}};
}

// FHIR allows no empty string.
void SetText(Json& object, const char* name, const std::string& text) {
  if (!absl::StripAsciiWhitespace(text).empty()) object[name] = text;
}

Json Subject(const v1::Patient& patient) {
  Json subject = {{"type", "Patient"}, {"display", "Not named"}};
  SetText(subject, "display", exam::NameText(patient.name()));
  if (patient.id().empty()) return subject;
  subject["identifier"]["value"] = patient.id();
  if (!patient.issuer().empty()) subject["identifier"]["assigner"]["display"] = patient.issuer();
  return subject;
}

Json Observation(const exam::Exam& exam, const v1::Finding& finding) {
  Json observation = {{"resourceType", "Observation"},
                      {"id", absl::StrCat("finding-", finding.number())},
                      {"identifier", Json::array({DicomUid(finding.tracking_uid())})},
                      {"status", exam::IsSigned(exam) ? "final" : "preliminary"},
                      {"code", Concept(kMass)},
                      {"subject", Subject(exam.patient())},
                      {"valueString", exam::CategoryText(finding)},
                      {"bodySite", Concept(kBreast)}};
  SetText(observation["bodySite"], "text", exam::PlaceText(finding));
  const auto add = [&](const Code& name, const char* kind, Json value) {
    observation["component"].push_back({{"code", Concept(name)}, {kind, std::move(value)}});
  };
  if (const auto side = SideCode(finding.laterality())) {
    add({"272741003", "SCT", "Laterality"}, "valueCodeableConcept", Concept(*side));
  }
  for (const auto& [name, mm] : Lengths(finding)) add(name, "valueQuantity", Quantity(mm, "mm"));
  for (const auto& [name, value] : CodedFacts(finding))
    add(name, "valueCodeableConcept", Concept(value));
  if (finding.has_malignancy_score())
    add(kScore, "valueQuantity", Quantity(finding.malignancy_score(), "1"));
  std::vector<std::string> notes(finding.cautions().begin(), finding.cautions().end());
  if (finding.size().cut_off()) notes.emplace_back("its sizes are lower bounds");
  if (!absl::StripAsciiWhitespace(finding.comment()).empty()) notes.push_back(finding.comment());
  for (const std::string& note : notes) observation["note"].push_back({{"text", note}});
  return observation;
}

const char* StatusOf(const exam::Exam& exam) {
  if (!exam::IsSigned(exam)) return "preliminary";
  return std::ranges::any_of(exam.earlier_reports(), &v1::EarlierReport::verified) ? "amended"
                                                                                   : "final";
}

}  // namespace

std::string MakeFhir(const exam::Exam& exam) {
  Json report = {{"resourceType", "DiagnosticReport"},
                 {"status", StatusOf(exam)},
                 {"code", Concept(kBreastUltrasound)},
                 {"subject", Subject(exam.patient())}};
  report["category"][0]["coding"].push_back(
      {{"system", "http://terminology.hl7.org/CodeSystem/v2-0074"}, {"code", "RAD"}});
  const v1::Study& study = exam.study();
  if (!study.accession_number().empty()) {
    Json accession = {{"value", study.accession_number()}};
    accession["type"]["coding"].push_back(
        {{"system", "http://terminology.hl7.org/CodeSystem/v2-0203"}, {"code", "ACSN"}});
    report["basedOn"].push_back({{"type", "ServiceRequest"}, {"identifier", accession}});
  }
  if (absl::CivilDay day;
      study.date().size() == 8 && absl::ParseCivilTime(exam::DateText(study.date()), &day)) {
    report["effectiveDateTime"] = absl::FormatCivilTime(day);
  }
  if (dicom::IsUid(study.uid())) {
    report["imagingStudy"].push_back(
        {{"type", "ImagingStudy"}, {"identifier", DicomUid(study.uid())}});
  }
  if (exam::IsSigned(exam)) {
    report["issued"] = exam.reading().signed_at();
    report["resultsInterpreter"].push_back({{"display", exam.reading().reader()}});
  }
  for (const v1::Finding& finding : exam.findings()) {
    report["contained"].push_back(Observation(exam, finding));
    report["result"].push_back({{"reference", absl::StrCat("#finding-", finding.number())}});
  }
  const std::string& comment = exam.reading().comment();
  report["conclusion"] = absl::StrCat(exam.summary(), comment.empty() ? "" : " ", comment, " ",
                                      exam.provenance().notice());
  if (const auto category = CategoryCode(exam.reading().category())) {
    report["conclusionCode"].push_back(Concept(*category));
  }
  return report.dump(1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace sonofold::report
