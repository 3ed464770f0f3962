#include "common/exam/finding.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <set>

#include "absl/strings/ascii.h"
#include "common/base/status.h"
#include "common/exam/join.h"
#include "common/imaging/codec.h"
#include "common/lesion/messages/messages.h"
#include "common/lesion/messages/verdict.h"

namespace sonofold::exam {
namespace {

// Whatever a reader's view holds is drawn and filed.
absl::Status CheckView(const v1::ExamImage& image, const v1::Lesion& lesion) {
  const v1::ClassifyResponse& result = image.record().result();
  RETURN_IF_ERROR(CheckMask(lesion.mask()));
  RETURN_IF_ERROR(CheckMaskSize({lesion.mask().width(), lesion.mask().height()},
                                {result.mask().width(), result.mask().height()}));
  const auto inside = [&](const v1::Point& point) {
    return point.x() >= 0 && point.y() >= 0 && point.x() < lesion.mask().width() &&
           point.y() < lesion.mask().height();
  };
  if (lesion.contour().empty() || !std::ranges::all_of(lesion.contour(), inside) ||
      lesion.frame() < 1 || lesion.frame() > result.frame_count() ||
      std::clamp(lesion.malignancy_score(), 0.0, 1.0) != lesion.malignancy_score()) {
    return Invalid("a view's lesion is not as Classify gives it");
  }
  return absl::OkStatus();
}

absl::Status CheckPlace(const v1::Finding& finding) {
  if (!v1::Laterality_IsValid(finding.laterality()) ||
      (finding.has_clock() && (finding.clock() < 1 || finding.clock() > 12)) ||
      std::clamp(finding.nipple_distance_mm(), 0.0, 300.0) != finding.nipple_distance_mm()) {
    return Invalid("the clock must be from 1 to 12, and the distance from 0 to 300 mm");
  }
  return absl::OkStatus();
}

// They become codes, whose meanings are short.
absl::Status CheckTerms(const v1::Descriptors& terms) {
  for (const std::string& term : {terms.shape(), terms.orientation(), terms.margin(),
                                  terms.echo_pattern(), terms.posterior_features()}) {
    if (term.size() > 64 || term.contains('\\') || std::ranges::any_of(term, absl::ascii_iscntrl)) {
      return Invalid("a descriptor must be a term of at most 64 bytes");
    }
  }
  return absl::OkStatus();
}

bool AtRightAngles(v1::Plane one, v1::Plane other) {
  const std::set both = {one, other};
  return both == std::set{v1::PLANE_RADIAL, v1::PLANE_ANTIRADIAL} ||
         both == std::set{v1::PLANE_TRANSVERSE, v1::PLANE_SAGITTAL};
}

// Of the axis that lies more nearly along the skin. The other is a height, which both planes show.
double WidthMm(const v1::Lesion& lesion) {
  const v1::Axis& longest = lesion.longest_axis();
  const bool flat = std::abs(longest.end().x() - longest.start().x()) * lesion.spacing().x_mm() >=
                    std::abs(longest.end().y() - longest.start().y()) * lesion.spacing().y_mm();
  return (flat ? longest : lesion.perpendicular_axis()).length_mm();
}

void Measure(const ImagesById& images, v1::Finding& finding) {
  finding.clear_size();
  auto metric = finding.views() | std::views::filter([](const v1::FindingView& view) {
                  return view.lesion().longest_axis().has_length_mm();
                });
  if (metric.empty()) return;
  const v1::FindingView& longest = *std::ranges::max_element(
      metric, {},
      [](const v1::FindingView& view) { return view.lesion().longest_axis().length_mm(); });
  v1::FindingSize& size = *finding.mutable_size();
  size.set_longest_mm(longest.lesion().longest_axis().length_mm());
  size.set_perpendicular_mm(longest.lesion().perpendicular_axis().length_mm());
  for (const v1::FindingView& view : metric) {
    const bool across = AtRightAngles(view.plane(), longest.plane());
    if (across) size.set_orthogonal_mm(std::max(size.orthogonal_mm(), WidthMm(view.lesion())));
    if ((across || &view == &longest) && view.lesion().cut_off()) size.set_cut_off(true);
  }
  const v1::FindingView& key = metric.front();
  const auto [top, bottom] = DepthsOf(*images.at(key.image_id()), key.lesion());
  size.set_depth_mm((top + bottom) / 2 * key.lesion().spacing().y_mm());
}

void Score(const Scale& scale, v1::Finding& finding) {
  std::vector<double> scores;
  for (v1::FindingView& view : *finding.mutable_views()) {
    if (!view.lesion().has_malignancy_score()) continue;
    scores.push_back(view.lesion().malignancy_score());
    view.mutable_lesion()->set_verdict(VerdictAt(scale.threshold, scores.back()));
  }
  finding.clear_malignancy_score();
  finding.clear_suggested_category();
  finding.set_verdict(v1::VERDICT_NOT_ASSESSED);
  if (scores.empty()) {
    finding.add_cautions("it has no score: " + finding.views(0).lesion().reason());
    return;
  }
  finding.set_malignancy_score(JointScore(scores));
  finding.set_verdict(VerdictAt(scale.threshold, finding.malignancy_score()));
  finding.set_suggested_category(BandOf(scale.bands, finding.malignancy_score()));
  const std::string_view worst = BandOf(scale.bands, std::ranges::max(scores));
  if (worst != finding.suggested_category()) {
    finding.add_cautions(absl::StrCat("its most suspicious view alone would be ", worst));
  }
}

}  // namespace

absl::StatusOr<int> Urgency(const std::string& category) {
  // BI-RADS's own order of abnormality.
  static constexpr std::array<std::string_view, 10> kRising = {"",  "1",  "2",  "3",  "6",
                                                               "0", "4A", "4B", "4C", "5"};
  const auto* found = std::ranges::find(kRising, category);
  if (found == kRising.end()) return Invalid("a category must be 0 to 3, 4A, 4B, 4C, 5 or 6");
  return static_cast<int>(found - kRising.begin());
}

absl::Status CompleteFinding(const ImagesById& images, const Scale& scale, v1::Finding& finding) {
  if (finding.views().empty()) return Invalid("it has no view");
  RETURN_IF_ERROR(CheckPlace(finding));
  RETURN_IF_ERROR(Urgency(finding.category()).status());
  if (finding.category() == "1") return Invalid("category 1 means that there is no finding");
  finding.clear_cautions();
  bool side_in_doubt = false;
  for (v1::FindingView& view : *finding.mutable_views()) {
    const auto image = images.find(view.image_id());
    if (image == images.end()) return Invalid("a view is of no image in this examination");
    RETURN_IF_ERROR(CheckView(*image->second, view.lesion()));
    view.set_sop_instance_uid(image->second->sop_instance_uid());
    const v1::Place place = PlaceOf(*image->second, view.lesion());
    side_in_doubt |= place.side_in_doubt() || (place.laterality() != v1::LATERALITY_UNSPECIFIED &&
                                               place.laterality() != finding.laterality());
  }
  if (side_in_doubt)
    finding.add_cautions("check the side: an image's label or header names the other");
  std::ranges::stable_sort(
      *finding.mutable_views(), std::greater(), [](const v1::FindingView& view) {
        const v1::Lesion& lesion = view.lesion();
        return std::tuple(lesion.has_malignancy_score(), lesion.area_mm2(), lesion.area_px());
      });
  if (!finding.has_descriptors()) {
    *finding.mutable_descriptors() = finding.views(0).lesion().descriptors();
  }
  RETURN_IF_ERROR(CheckTerms(finding.descriptors()));
  Measure(images, finding);
  Score(scale, finding);
  return absl::OkStatus();
}

}  // namespace sonofold::exam
