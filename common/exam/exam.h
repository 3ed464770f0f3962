// An examination is a pure function of its images' results and of the reader's edits.

#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/exam/finding.h"
#include "common/exam/studies.h"

namespace sonofold::exam {

struct Setting {
  Scale scale;
  v1::Provenance provenance;
  std::string caller;  // Who signs, if the server knows.
  absl::Time now;
};

// One for each study among the request's `images` and `earlier_reports`. The images keep their
// records, and there are no documents yet.
absl::StatusOr<std::vector<Exam>> ComposeExams(v1::AnalyzeExamRequest analysed,
                                               const Setting& setting);

}  // namespace sonofold::exam
