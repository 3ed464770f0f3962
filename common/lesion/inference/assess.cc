#include "common/lesion/inference/assess.h"

#include <cmath>
#include <numeric>
#include <opencv2/core.hpp>
#include <ranges>

#include "common/base/status.h"
#include "common/imaging/codec.h"
#include "common/imaging/colour.h"
#include "common/imaging/network_input.h"
#include "common/lesion/drawing/overlay.h"
#include "common/lesion/inference/crop.h"
#include "common/lesion/inference/descriptors.h"
#include "common/lesion/messages/layout.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

constexpr int kMinLesionSide = 8;
// The largest lesion in the training data covers 58% of its scan. More is an inverted mask.
constexpr double kMaxLesionShare = 0.8;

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

}  // namespace

absl::StatusOr<cv::Mat> NetworksGrey(const pb::UnfinishedImage& request) {
  const pb::Pixels& pixels = request.pixels();
  return ViewBytes(pixels.filled_grey().empty() ? pixels.grey() : pixels.filled_grey(),
                   ImageSize(request.layout()));
}

absl::Status AssessLesions(const Models& models, const pb::UnfinishedImage& request,
                           const std::vector<Outline>& outlines, Lesions& lesions) {
  ASSIGN_OR_RETURN(const cv::Mat grey, NetworksGrey(request));
  const Bundle& bundle = models.bundle;
  const Calibration calibration{bundle.classifier().slope(), bundle.classifier().intercept()};
  const int members = static_cast<int>(models.classifiers.size());
  for (int i = 0; i < lesions.size(); ++i) {
    const Outline& outline = outlines[i];
    const ScanArea area = AreaOf(request.layout().views(outline.view));
    cv::Mat colour;
    if (outline.view < request.pixels().colours_size()) {
      ASSIGN_OR_RETURN(colour, DecodeMask(request.pixels().colours(outline.view)));
    }
    if (const std::optional<std::string> why = WhyNotAssessable(outline.region, area.box, colour)) {
      WithholdVerdict(lesions[i], *why);
      continue;
    }
    const cv::Mat crop = MakeCrop(grey, area, outline.region, bundle.crop_style());
    std::vector<double> logits(members);
    models.for_each(members + 1, [&](int part) {
      if (part == 0) {
        *lesions[i].mutable_descriptors() =
            DescribeLesion(grey, area, outline.region, bundle.manifest());
      } else {
        logits[part - 1] = MalignancyLogit(*models.classifiers[part - 1], BytesOf(crop));
      }
    });
    const double score =
        calibration.Score(std::accumulate(logits.begin(), logits.end(), 0.0) / members);
    // NaN is below no threshold and above none: it must never pass for benign.
    if (std::isnan(score)) return absl::InternalError("the classifier gave no score for a lesion");
    lesions[i].set_malignancy_score(score);
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Pictures> DrawSaliency(const Models& models, const pb::UnfinishedImage& request,
                                          const std::vector<Outline>& outlines,
                                          const Lesions& lesions) {
  ASSIGN_OR_RETURN(const cv::Mat grey, NetworksGrey(request));
  ASSIGN_OR_RETURN(const cv::Mat shown, ViewBytes(request.pixels().grey(), grey.size()));
  const CropStyle style = models.bundle.crop_style();
  cv::Mat saliency = cv::Mat::zeros(grey.size(), CV_8U);
  for (const auto& [outline, lesion] : std::views::zip(outlines, lesions)) {
    if (!lesion.has_malignancy_score()) continue;
    const ScanArea area = AreaOf(request.layout().views(outline.view));
    const cv::Mat crop = MakeCrop(grey, area, outline.region, style);
    const cv::Mat map =
        Saliency(*models.differentiable, BytesOf(crop), style.side, models.for_each);
    const Transform view = CropView(area, outline.region, style);
    cv::Mat place = saliency(view.source);
    cv::max(place, Resample(map(view.network), view.source.size()), place);
  }
  v1::Pictures pictures;
  pictures.set_saliency_png(EncodePng(saliency));
  pictures.set_saliency_overlay_png(EncodePng(DrawHeat(shown, saliency)));
  return pictures;
}

}  // namespace sonofold
