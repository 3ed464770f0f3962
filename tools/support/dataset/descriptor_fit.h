#pragma once

#include <string>
#include <vector>

#include "common/lesion/inference/descriptors.h"

namespace sonofold {

struct DescribedLesion {
  std::string patient;
  Traits traits;
  std::string term;
};

// A label as one of the lexicon's terms: "not circumscribed - angular" is "not circumscribed".
std::string TermOf(const std::string& label);

// Multinomial logistic regression, with its accuracy over ten folds of patients. The commonest term
// is scored on all of `lesions`, which must be of at least two patients.
model::v1::DescriptorModel FitDescriptor(const std::vector<DescribedLesion>& lesions);

}  // namespace sonofold
