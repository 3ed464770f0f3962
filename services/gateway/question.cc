#include "services/gateway/question.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/base/status.h"
#include "common/imaging/codec.h"
#include "common/imaging/limits.h"
#include "common/lesion/messages.h"
#include "common/lesion/vote.h"

namespace sonofold {
namespace {

absl::StatusOr<std::vector<int>> VotingFolds(const v1::VoteOptions& vote, const Bundle& bundle) {
  if (vote.folds_size() > bundle.fold_count()) {
    return Invalid(vote.folds_size(), " folds are named, but there are ", bundle.fold_count());
  }
  std::vector<int> folds(vote.folds().begin(), vote.folds().end());
  if (folds.empty()) {
    folds.resize(bundle.fold_count());
    std::iota(folds.begin(), folds.end(), 0);
  }
  for (const int fold : folds) RETURN_IF_ERROR(bundle.CheckFold(fold));
  std::ranges::sort(folds);
  const auto twice = std::ranges::adjacent_find(folds);
  if (twice != folds.end()) return Invalid("fold ", *twice, " is named twice");
  return folds;
}

// The fields that both kinds of request have.
template <typename Request>
absl::StatusOr<Question> CommonPart(Request& request, const Bundle& bundle) {
  if (request.ByteSizeLong() > kMaxMessageBytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the request is over the limit of ", kMaxMessageBytes >> 20, " MiB"));
  }
  if (request.image().data().empty()) return Invalid("image: the file is empty");
  const v1::VoteOptions& vote = request.vote();
  Question question{
      .image = std::move(*request.mutable_image()),
      .vote_threshold = vote.has_threshold() ? vote.threshold() : kDefaultVoteThreshold,
      .extras = request.extras()};
  if (std::isnan(question.vote_threshold) || question.vote_threshold <= 0 ||
      question.vote_threshold > 1) {
    return Invalid("vote.threshold is ", question.vote_threshold,
                   "; it must be above 0 and at most 1");
  }
  ASSIGN_OR_RETURN(question.folds, About("vote.folds", VotingFolds(vote, bundle)));
  if (request.has_point()) {
    if (!std::isfinite(request.point().x()) || !std::isfinite(request.point().y())) {
      return Invalid("the point's x and y must be finite numbers");
    }
    question.point = request.point();
  }
  return question;
}

}  // namespace

absl::StatusOr<Question> MakeQuestion(v1::SegmentRequest request, const Bundle& bundle) {
  return CommonPart(request, bundle);
}

absl::StatusOr<Question> MakeQuestion(v1::ClassifyRequest request, const Bundle& bundle) {
  ASSIGN_OR_RETURN(Question question, CommonPart(request, bundle));
  if (request.has_mask()) {
    RETURN_IF_ERROR(CheckMask(request.mask()));
    question.mask = std::move(*request.mutable_mask());
  }
  if (request.has_mask_image()) question.mask_image = std::move(*request.mutable_mask_image());

  question.classify = true;
  switch (request.operating_point()) {
    case v1::OPERATING_POINT_UNSPECIFIED:
    case v1::OPERATING_POINT_HIGH_SENSITIVITY:
      question.operating_point = v1::OPERATING_POINT_HIGH_SENSITIVITY;
      question.score_threshold = bundle.classifier().high_sensitivity_threshold();
      return question;
    case v1::OPERATING_POINT_HIGH_SPECIFICITY:
      question.operating_point = v1::OPERATING_POINT_HIGH_SPECIFICITY;
      question.score_threshold = bundle.classifier().high_specificity_threshold();
      return question;
    default:
      return Invalid("there is no operating_point ", static_cast<int>(request.operating_point()));
  }
}

absl::Status CheckTarget(const Question& question, cv::Size image_size) {
  if (question.mask) {
    return CheckMaskSize({question.mask->width(), question.mask->height()}, image_size);
  }
  if (!question.point) return absl::OkStatus();
  const cv::Point2d point(question.point->x(), question.point->y());
  if (cv::Rect2d({-0.5, -0.5}, cv::Size2d(image_size)).contains(point)) return absl::OkStatus();
  return Invalid("the point (", point.x, ", ", point.y, ") is outside the image, which is ",
                 image_size.width, " x ", image_size.height, " pixels");
}

}  // namespace sonofold
