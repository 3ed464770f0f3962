// The two DICOM objects that speak for a whole examination.

#pragma once

#include <span>
#include <string>

#include "common/exam/studies.h"
#include "common/results/attributes.h"
#include "common/results/results.h"

namespace sonofold::results {

FindingName NameOf(const v1::Finding& finding);

// `images` are the examination's, as far as they can be referred to. Each object names the earlier
// ones of its kind as its predecessors, but for that of its own `uid`.
absl::Status WriteExamReport(const exam::Exam& exam, std::span<const dicom::Header> images,
                             const std::string& uid, DcmDataset& object);
absl::Status WriteExamPdf(const exam::Exam& exam, const std::string& pdf, const std::string& uid,
                          DcmDataset& object);

}  // namespace sonofold::results
