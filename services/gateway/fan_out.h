#pragma once

#include <vector>

#include "services/gateway/analysis.h"

namespace sonofold {

// What the folds said of an image.
struct Poll {
  std::vector<int> voted;
  std::vector<int> missing;
  // For each of the image's frames, a mask from each fold that voted.
  google::protobuf::RepeatedPtrField<internal::v1::Ballots> ballots;
};

// Asks the question's folds at once. It fails, naming those that are missing, unless all answer or
// the question allows a quorum and that many do. Its arguments must outlive the future.
Future<Poll> AskFolds(const Services& services, const Call& call, const Question& question,
                      const internal::v1::PreprocessResponse& image);

}  // namespace sonofold
