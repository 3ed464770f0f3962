// One file of an examination.

#pragma once

#include "services/gateway/frames.h"

namespace sonofold {

// The request for each of an examination's files.
absl::StatusOr<AnalysisRequest> CheckRequest(const v1::ExamOptions& options, const Bundle& bundle);

struct FileJob {
  AnalysisRequest asked;
  bool all_pictures = false;
  v1::ExamFile first;                // Its first part, which must tell its format.
  decltype(ClipFeed::read) further;  // Its other parts.
};

// Gives an image with its record, or an earlier report, or nothing for a DICOM object that is
// neither. What cannot be read is an image that says so: only the servers' own faults are failures.
Future<v1::AnalyzeExamRequest> AnalyzeExamFile(const Services& services, Call call, FileJob job);

}  // namespace sonofold
