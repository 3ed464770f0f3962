// An examination's report, for people and for a hospital's records. The images must have records.

#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/base/parallel.h"
#include "common/exam/studies.h"

namespace sonofold::report {

// With the key view of each finding, and another beside it.
absl::StatusOr<std::string> MakePdf(const exam::Exam& exam, const ForEach& for_each);

// A FHIR R4 DiagnosticReport in JSON, which contains an Observation for each finding.
std::string MakeFhir(const exam::Exam& exam);

}  // namespace sonofold::report
