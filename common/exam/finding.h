#pragma once

#include <map>
#include <string>

#include "absl/status/status.h"
#include "common/bundle/thresholds.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold::exam {

using ImagesById = std::map<std::string, v1::ExamImage*>;

// What turns a score into words.
struct Scale {
  double threshold = 0;
  Bands bands = kBandChances;
};

// Works out all that follows from a finding's views, but its number, UID and comparison. Fails if
// it does not fit the images, as a reader's may not.
absl::Status CompleteFinding(const ImagesById& images, const Scale& scale, v1::Finding& finding);

// Of a reader's category, from 0 for none to the most urgent. Fails if there is no such category.
absl::StatusOr<int> Urgency(const std::string& category);

}  // namespace sonofold::exam
