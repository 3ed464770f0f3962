#pragma once

#include "common/exam/studies.h"

namespace sonofold::exam {

// Whether the two are different studies of one patient. Two examinations of pictures are: they name
// no one, so whoever gives one as a prior must know.
bool IsOfSamePatient(const Exam& exam, const Exam& other);

// Compares the findings with those of the patient's latest prior that is not after `exam`.
void CompareWithPrior(const google::protobuf::RepeatedPtrField<Exam>& priors, Exam& exam);

}  // namespace sonofold::exam
