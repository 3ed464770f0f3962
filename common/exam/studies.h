// Which images make an examination.

#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "common/dicom/identity.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold::exam {

using Exam = v1::AnalyzeExamResponse;

v1::Patient PatientOf(const dicom::Header& header);
v1::Study StudyOf(const dicom::Header& header);
dicom::Identity IdentityOf(const v1::Patient& patient, const v1::Study& study);

// The indices of each study's identities. No two in a group contradict each other.
std::vector<std::vector<size_t>> GroupByStudy(std::span<const dicom::Identity> identities);

// Examinations that have their patients, studies, images and earlier reports, and nothing else yet.
// An image that came twice counts once, as it came last.
absl::StatusOr<std::vector<Exam>> SortIntoExams(v1::AnalyzeExamRequest analysed);

}  // namespace sonofold::exam
