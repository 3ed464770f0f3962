#include "services/gateway/request.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "common/base/status.h"
#include "common/imaging/codec.h"
#include "common/imaging/limits.h"
#include "common/lesion/geometry/vote.h"
#include "common/lesion/messages/messages.h"

namespace sonofold {
namespace {

absl::StatusOr<std::vector<int>> VotingFolds(const v1::VoteOptions& vote, const Bundle& bundle) {
  if (vote.folds_size() > bundle.fold_count()) {
    return Invalid(vote.folds_size(), " folds are named, but there are ", bundle.fold_count());
  }
  auto folds = std::ranges::to<std::vector>(vote.folds());
  if (folds.empty()) folds.assign_range(std::views::iota(0, bundle.fold_count()));
  for (const int fold : folds) RETURN_IF_ERROR(bundle.CheckFold(fold));
  std::ranges::sort(folds);
  const auto twice = std::ranges::adjacent_find(folds);
  if (twice != folds.end()) return Invalid("fold ", *twice, " is named twice");
  return folds;
}

absl::StatusOr<v1::Method> ChooseMethod(v1::Method method, const v1::VoteOptions& vote,
                                        const AnalysisRequest& asked, const Bundle& bundle) {
  if (!v1::Method_IsValid(method)) return Invalid("there is no method ", static_cast<int>(method));
  const bool has_mask = asked.mask || asked.mask_image;
  if (method == v1::METHOD_LEVEL_SET) {
    if (has_mask || asked.point) return method;
    return Invalid("METHOD_LEVEL_SET needs a point or a mask to start from");
  }
  if (has_mask) return v1::METHOD_UNSPECIFIED;
  if (!bundle.has_point_network()) {
    if (method == v1::METHOD_UNSPECIFIED || method == v1::METHOD_VOTE) return v1::METHOD_VOTE;
    return Invalid(v1::Method_Name(method), " needs a point network, which the bundle lacks");
  }
  if (method == v1::METHOD_POINT_NETWORK && !asked.point) {
    return Invalid("METHOD_POINT_NETWORK needs a point");
  }
  if (method != v1::METHOD_UNSPECIFIED) return method;
  if (asked.point) return v1::METHOD_POINT_NETWORK;
  const bool plain = vote.has_threshold() || !vote.folds().empty() || !bundle.takes_second_look();
  return plain ? v1::METHOD_VOTE : v1::METHOD_SECOND_LOOK;
}

absl::Status CheckSpacing(const v1::Image& image) {
  if (!image.has_spacing() || IsPlausible(FromMessage(image.spacing()))) return absl::OkStatus();
  return Invalid("spacing: x_mm and y_mm must be from 0.001 to 10, and within a factor of 4");
}

// The options that every kind of request has. `asked` holds its image and target already.
template <typename Options>
absl::StatusOr<AnalysisRequest> WithOptions(AnalysisRequest asked, const Options& options,
                                            const Bundle& bundle) {
  const v1::VoteOptions& vote = options.vote();
  asked.require_all_folds = vote.require_all() || !vote.folds().empty();
  asked.vote_threshold = vote.has_threshold() ? vote.threshold() : kDefaultVoteThreshold;
  if (std::isnan(asked.vote_threshold) || asked.vote_threshold <= 0 || asked.vote_threshold > 1) {
    return Invalid("vote.threshold is ", asked.vote_threshold,
                   "; it must be above 0 and at most 1");
  }
  ASSIGN_OR_RETURN(asked.folds, About("vote.folds", VotingFolds(vote, bundle)));
  ASSIGN_OR_RETURN(asked.method, ChooseMethod(options.method(), vote, asked, bundle));
  return asked;
}

// What Segment and Classify share.
template <typename Request>
absl::StatusOr<AnalysisRequest> AboutOneImage(Request& request, const Bundle& bundle) {
  if (request.ByteSizeLong() > kMaxMessageBytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the request is over the limit of ", kMaxMessageBytes >> 20, " MiB"));
  }
  ASSIGN_OR_RETURN(AnalysisRequest asked,
                   WithImage({.extras = request.extras()}, std::move(*request.mutable_image())));
  if (request.has_point()) {
    if (!std::isfinite(request.point().x()) || !std::isfinite(request.point().y())) {
      return Invalid("the point's x and y must be finite numbers");
    }
    asked.point = request.point();
  }
  if (request.has_mask()) {
    RETURN_IF_ERROR(CheckMask(request.mask()));
    asked.mask = std::move(*request.mutable_mask());
  }
  if (request.has_mask_image()) asked.mask_image = std::move(*request.mutable_mask_image());
  return WithOptions(std::move(asked), request, bundle);
}

absl::StatusOr<AnalysisRequest> WithScoring(AnalysisRequest asked, v1::OperatingPoint point,
                                            const Bundle& bundle) {
  if (!v1::OperatingPoint_IsValid(point)) {
    return Invalid("there is no operating_point ", static_cast<int>(point));
  }
  const bool specific = point == v1::OPERATING_POINT_HIGH_SPECIFICITY;
  asked.classify = true;
  asked.operating_point = specific ? point : v1::OPERATING_POINT_HIGH_SENSITIVITY;
  asked.score_threshold =
      specific ? bundle.thresholds().high_specificity : bundle.thresholds().high_sensitivity;
  return asked;
}

}  // namespace

absl::StatusOr<AnalysisRequest> CheckRequest(v1::SegmentRequest request, const Bundle& bundle) {
  return AboutOneImage(request, bundle);
}

absl::StatusOr<AnalysisRequest> CheckRequest(v1::ClassifyRequest request, const Bundle& bundle) {
  ASSIGN_OR_RETURN(AnalysisRequest asked, AboutOneImage(request, bundle));
  return WithScoring(std::move(asked), request.operating_point(), bundle);
}

absl::StatusOr<AnalysisRequest> CheckRequest(const v1::ClipOptions& options, const Bundle& bundle) {
  AnalysisRequest asked{.extras = options.extras()};
  if (options.has_spacing()) *asked.image.mutable_spacing() = options.spacing();
  RETURN_IF_ERROR(CheckSpacing(asked.image));
  ASSIGN_OR_RETURN(asked, WithOptions(std::move(asked), options, bundle));
  asked.extras.clear_saliency();
  asked.want_preview = asked.extras.scan();
  asked.require_all_folds = true;  // A lesion has one score from all its frames.
  if (options.outline_only()) return asked;
  return WithScoring(std::move(asked), options.operating_point(), bundle);
}

absl::StatusOr<AnalysisRequest> CheckRequest(const v1::StreamOptions& options,
                                             const Bundle& bundle) {
  return WithOptions({}, options, bundle);
}

absl::StatusOr<AnalysisRequest> WithImage(AnalysisRequest asked, v1::Image image) {
  if (image.data().empty()) return Invalid("image: the file is empty");
  if (!image.has_spacing() && asked.image.has_spacing())
    *image.mutable_spacing() = asked.image.spacing();
  RETURN_IF_ERROR(CheckSpacing(image));
  asked.image = std::move(image);
  return asked;
}

v1::ClassifyRequest SecondViewOf(const v1::ClassifyRequest& request) {
  const v1::View& view = request.second_view();
  v1::ClassifyRequest alone;
  *alone.mutable_image() = view.image();
  if (view.has_point()) *alone.mutable_point() = view.point();
  if (view.has_mask()) *alone.mutable_mask() = view.mask();
  if (view.has_mask_image()) *alone.mutable_mask_image() = view.mask_image();
  *alone.mutable_vote() = request.vote();
  alone.set_method(request.method());
  alone.set_operating_point(request.operating_point());
  return alone;
}

absl::Status CheckTarget(const AnalysisRequest& asked, cv::Size image_size) {
  if (asked.mask) {
    return CheckMaskSize({asked.mask->width(), asked.mask->height()}, image_size);
  }
  if (!asked.point) return absl::OkStatus();
  const cv::Point2d point(asked.point->x(), asked.point->y());
  if (cv::Rect2d({-0.5, -0.5}, cv::Size2d(image_size)).contains(point)) return absl::OkStatus();
  return Invalid("the point (", point.x, ", ", point.y, ") is outside the image, which is ",
                 image_size.width, " x ", image_size.height, " pixels");
}

}  // namespace sonofold
