#pragma once

#include <vector>

#include "services/gateway/analysis.h"

namespace sonofold {

// What the folds said of an image.
struct FoldAnswers {
  std::vector<int> voted;
  std::vector<int> missing;
  google::protobuf::RepeatedPtrField<internal::v1::MarkResponse> ballots;  // Of those that voted.
};

// Asks the request's folds at once. It fails, naming those that are missing, unless all answer or
// the request allows a quorum and that many do. Its arguments must outlive the future.
Future<FoldAnswers> AskFolds(const Services& services, const Call& call,
                             const AnalysisRequest& asked,
                             const internal::v1::PreprocessResponse& image);

}  // namespace sonofold
