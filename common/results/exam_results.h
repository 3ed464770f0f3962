#pragma once

#include <string>

#include "common/base/parallel.h"
#include "common/exam/studies.h"
#include "common/results/results.h"

namespace sonofold {

// An examination as the DICOM objects that `wanted` names. Its images must have their records. The
// two reports come last, so that all else is filed when they are. There are none if no image has
// the UIDs to refer to it by.
absl::StatusOr<DicomObjects> MakeExamResults(const exam::Exam& exam, const std::string& pdf,
                                             const v1::ExamExtras& wanted, const ForEach& for_each);

}  // namespace sonofold
