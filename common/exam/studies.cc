#include "common/exam/studies.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include "common/base/status.h"
#include "common/dicom/toolkit.h"

namespace sonofold::exam {
namespace {

struct Entry {
  v1::ExamImage image;
  v1::Patient patient;
  v1::Study study;
  std::tuple<int, int, std::string> order;  // Series, instance and time.

  dicom::Identity identity() const { return IdentityOf(patient, study); }
};

absl::StatusOr<Entry> Describe(v1::ExamImage image) {
  if (image.id().empty()) return Invalid("images: one has no id");
  if (image.not_assessed_reason().empty() && !image.record().has_result()) {
    return Invalid("images: one has no record; ask for those with extras.records");
  }
  Entry entry{std::move(image)};
  const std::string& bytes = entry.image.record().dicom_header();
  if (bytes.empty()) return entry;
  ASSIGN_OR_RETURN(const dicom::Header header, About("images", dicom::ParseAttributes(bytes)));
  DcmItem& attributes = *header.attributes;
  entry.patient = PatientOf(header);
  entry.study = StudyOf(header);
  entry.order = {dicom::Integer(attributes, DCM_SeriesNumber),
                 dicom::Integer(attributes, DCM_InstanceNumber),
                 dicom::Text(attributes, DCM_ContentTime)};
  return entry;
}

bool IsOfNoOne(const Entry& entry) {
  return entry.image.record().dicom_header().empty() && !entry.image.record().has_result();
}

// Tools that remove identities sometimes give different images one UID.
std::vector<Entry> WithoutRepeats(std::vector<Entry> entries) {
  std::vector<Entry> kept;
  std::map<std::pair<std::string, std::string>, size_t> places;
  std::map<std::pair<std::string, std::string>, int> uses;
  for (Entry& entry : entries) {
    v1::ExamImage& image = entry.image;
    const std::string whose = absl::StrCat(entry.patient.id(), "/", entry.study.uid());
    const std::string content = absl::StrCat(image.id(), "/", image.not_assessed_reason(),
                                             image.record().result().mask().SerializeAsString());
    const auto [place, fresh] = places.try_emplace({whose, content}, kept.size());
    if (!fresh) {
      image.set_id(kept[place->second].image.id());
      kept[place->second] = std::move(entry);
      continue;
    }
    if (const int use = ++uses[{whose, image.id()}]; use > 1) {
      image.set_id(absl::StrCat(image.id(), "-", use));
    }
    kept.push_back(std::move(entry));
  }
  return kept;
}

void AddReport(v1::EarlierReport report, std::vector<Exam>& exams) {
  auto exam = std::ranges::find_if(exams, [&](const Exam& one) {
    return dicom::IsSameStudy(IdentityOf(one.patient(), one.study()),
                              IdentityOf(report.patient(), report.study()));
  });
  if (exam == exams.end()) {
    exam = exams.emplace(exams.end());
    *exam->mutable_patient() = report.patient();
    *exam->mutable_study() = report.study();
  }
  if (!std::ranges::contains(exam->earlier_reports(), report.sop_instance_uid(),
                             &v1::EarlierReport::sop_instance_uid)) {
    *exam->add_earlier_reports() = std::move(report);
  }
}

}  // namespace

v1::Patient PatientOf(const dicom::Header& header) {
  const dicom::Identity identity = dicom::IdentityOf(header);
  v1::Patient patient;
  patient.set_id(identity.patient_id);
  patient.set_issuer(identity.issuer);
  patient.set_name(identity.name);
  patient.set_birth_date(identity.birth_date);
  patient.set_sex(dicom::ValidUtf8(*header.attributes, DCM_PatientSex));
  return patient;
}

v1::Study StudyOf(const dicom::Header& header) {
  const auto text = [&](const DcmTagKey& tag) { return dicom::ValidUtf8(*header.attributes, tag); };
  v1::Study study;
  study.set_uid(text(DCM_StudyInstanceUID));
  study.set_date(text(DCM_StudyDate));
  study.set_time(text(DCM_StudyTime));
  study.set_accession_number(text(DCM_AccessionNumber));
  study.set_description(text(DCM_StudyDescription));
  return study;
}

dicom::Identity IdentityOf(const v1::Patient& patient, const v1::Study& study) {
  return {patient.id(), patient.issuer(), patient.name(), patient.birth_date(), study.uid()};
}

std::vector<std::vector<size_t>> GroupByStudy(std::span<const dicom::Identity> identities) {
  std::vector<std::vector<size_t>> groups;
  std::multimap<std::string, size_t> by_study;
  for (size_t i = 0; i < identities.size(); ++i) {
    const auto [first, last] = by_study.equal_range(identities[i].study_uid);
    auto group = std::find_if(first, last, [&](const auto& one) {
      return std::ranges::all_of(groups[one.second], [&](size_t member) {
        return dicom::IsSameStudy(identities[member], identities[i]);
      });
    });
    if (group == last) {
      group = by_study.emplace(identities[i].study_uid, groups.size());
      groups.emplace_back();
    }
    groups[group->second].push_back(i);
  }
  return groups;
}

absl::StatusOr<std::vector<Exam>> SortIntoExams(v1::AnalyzeExamRequest analysed) {
  std::vector<Entry> entries;
  for (v1::ExamImage& image : *analysed.mutable_images()) {
    ASSIGN_OR_RETURN(entries.emplace_back(), Describe(std::move(image)));
  }
  entries = WithoutRepeats(std::move(entries));
  std::ranges::stable_sort(entries, {}, [](const Entry& entry) {
    return std::tuple(IsOfNoOne(entry), entry.order, entry.image.name(), entry.image.id());
  });
  const auto strays = std::ranges::find_if(entries, IsOfNoOne);

  std::vector<Exam> exams;
  const auto identities = std::ranges::to<std::vector>(
      std::ranges::subrange(entries.begin(), strays) | std::views::transform(&Entry::identity));
  for (const std::vector<size_t>& group : GroupByStudy(identities)) {
    Exam& exam = exams.emplace_back();
    for (const size_t i : group | std::views::reverse) {
      exam.mutable_patient()->MergeFrom(entries[i].patient);
      exam.mutable_study()->MergeFrom(entries[i].study);
    }
    for (const size_t i : group) *exam.add_images() = std::move(entries[i].image);
  }
  std::ranges::stable_sort(*analysed.mutable_earlier_reports(), {},
                           &v1::EarlierReport::content_time);
  for (v1::EarlierReport& report : *analysed.mutable_earlier_reports()) {
    AddReport(std::move(report), exams);
  }
  if (exams.empty() && strays != entries.end()) exams.emplace_back();
  for (Entry& stray : std::ranges::subrange(strays, entries.end())) {
    if (exams.size() > 1) stray.image.clear_name();  // It may name one of the patients.
    for (Exam& exam : exams) *exam.add_images() = stray.image;
  }
  return exams;
}

}  // namespace sonofold::exam
