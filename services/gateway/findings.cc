#include "services/gateway/findings.h"

#include <algorithm>
#include <cmath>
#include <opencv2/core.hpp>

#include "common/base/status.h"
#include "common/imaging/codec.h"
#include "common/imaging/scope.h"
#include "common/lesion/crop.h"
#include "common/lesion/measure.h"
#include "common/lesion/messages.h"
#include "common/lesion/placement.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

constexpr int kMinLesionSide = 8;
// The largest lesion in the training data covers 58% of its scan. More is an inverted mask.
constexpr double kMaxLesionShare = 0.8;

// A view of the frame's pixels, only for reading.
absl::StatusOr<cv::Mat> GreyOf(const pb::Frame& frame) {
  const cv::Size size = ImageSize(frame.placement());
  if (std::ssize(frame.grey()) != size.area()) {
    return absl::InternalError("the frame has no pixels");
  }
  return cv::Mat(size, CV_8U, const_cast<char*>(frame.grey().data()));
}

std::optional<std::string> WhyNotAssessable(const Region& lesion, cv::Rect scan_area,
                                            const cv::Mat& colour) {
  const cv::Rect box = lesion.box & scan_area;
  const int area = box.empty() ? 0 : cv::countNonZero(lesion.pixels(box - lesion.box.tl()));
  if (area > kMaxLesionShare * scan_area.area()) {
    return "the lesion covers nearly the whole scan; is the mask inverted?";
  }
  if (2 * area < lesion.area) return "the lesion lies mostly outside the scan";
  if (std::max(box.width, box.height) < kMinLesionSide) {
    return "the lesion is under 8 pixels across";
  }
  if (!colour.empty() && ColourCovers(colour, box - scan_area.tl(), scan_area.size())) {
    return "colour, such as Doppler or elastography, lies over the lesion";
  }
  return std::nullopt;
}

bool NotAssessed(const v1::Lesion& lesion) { return lesion.verdict() == v1::VERDICT_NOT_ASSESSED; }

}  // namespace

absl::StatusOr<pb::ScoreRequest> CropLesions(const pb::Frame& frame, const Bundle& bundle,
                                             Lesions& lesions) {
  ASSIGN_OR_RETURN(const cv::Mat grey, GreyOf(frame));
  cv::Mat colour;
  if (frame.has_colour()) {
    ASSIGN_OR_RETURN(colour, DecodeMask(frame.colour()));
  }
  const cv::Rect scan_area = FromMessage(frame.placement().scan_area());
  pb::ScoreRequest request;
  request.set_bundle_digest(bundle.digest());
  for (v1::Lesion& lesion : lesions) {
    const Region region = RegionOf(lesion);
    if (const std::optional<std::string> why = WhyNotAssessable(region, scan_area, colour)) {
      lesion.set_verdict(v1::VERDICT_NOT_ASSESSED);
      lesion.set_reason(*why);
    } else {
      request.add_crops(ToBytes(
          MakeCrop(grey, scan_area, region, bundle.crop_side(), bundle.classifier().context())));
    }
  }
  return request;
}

absl::Status ApplyScores(const pb::ScoreResponse& scores, double threshold, Lesions& lesions) {
  int next = 0;
  for (v1::Lesion& lesion : lesions) {
    if (NotAssessed(lesion)) continue;
    // NaN is below no threshold and above none: it must never pass for benign.
    if (next == scores.scores_size() || std::isnan(scores.scores(next))) {
      return absl::InternalError("the classifier gave no score for a lesion");
    }
    lesion.set_malignancy_score(scores.scores(next++));
    lesion.set_verdict(lesion.malignancy_score() >= threshold ? v1::VERDICT_POSSIBLY_MALIGNANT
                                                              : v1::VERDICT_POSSIBLY_BENIGN);
  }
  return absl::OkStatus();
}

void Conclude(const Question& question, const pb::Frame& frame, v1::ClassifyResponse& reply) {
  if (!frame.out_of_scope().empty()) {
    reply.set_outcome(v1::OUTCOME_NOT_ASSESSED);
    reply.set_reason(frame.out_of_scope());
  } else if (reply.lesions().empty() && question.mask) {
    reply.set_outcome(v1::OUTCOME_NOT_ASSESSED);
    reply.set_reason("the mask marks nothing");
  } else if (reply.lesions().empty()) {
    reply.set_outcome(v1::OUTCOME_NO_LESION_FOUND);
    reply.set_reason(absl::StrCat("the folds outlined nothing",
                                  question.point ? " at the point" : "",
                                  "; that does not rule a lesion out"));
  } else if (std::ranges::all_of(reply.lesions(), NotAssessed)) {
    reply.set_outcome(v1::OUTCOME_NOT_ASSESSED);
    reply.set_reason(reply.lesions(0).reason());
  } else {
    reply.set_outcome(v1::OUTCOME_LESIONS_FOUND);
  }
}

absl::StatusOr<std::string> OverlayPng(const pb::Frame& frame, const v1::ClassifyResponse& reply) {
  ASSIGN_OR_RETURN(const cv::Mat grey, GreyOf(frame));
  return EncodePng(DrawOverlay(grey, reply.outcome(), reply.lesions()));
}

}  // namespace sonofold
