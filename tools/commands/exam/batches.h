#pragma once

#include <string>
#include <vector>

#include "tools/support/inputs.h"

namespace sonofold {

// The files of one examination.
struct Batch {
  std::string name;  // For its folder. No other batch has it, and it names no patient.
  std::vector<Input> inputs;
  v1::AnalyzeExamResponse whose;  // It has only the patient and the study.
};

// DICOM files go by patient and study, oldest first, and pictures and videos by their folder. A
// file that is neither joins every examination that has a file beside it.
std::vector<Batch> SortIntoBatches(const std::vector<Input>& inputs);

}  // namespace sonofold
