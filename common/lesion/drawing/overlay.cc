#include "common/lesion/drawing/overlay.h"

#include <algorithm>
#include <opencv2/geometry.hpp>
#include <opencv2/imgproc.hpp>
#include <ranges>
#include <vector>

#include "absl/strings/str_format.h"
#include "common/imaging/network_input.h"
#include "common/lesion/drawing/text.h"

namespace sonofold {
namespace {

constexpr double kMaxOverlaySide = 2048;

// Orange and sky blue can be told apart with any colour vision. No colour says "all clear".
cv::Scalar ColourOf(v1::Verdict verdict) {
  if (verdict == v1::VERDICT_POSSIBLY_MALIGNANT) return {0, 140, 255};
  if (verdict == v1::VERDICT_POSSIBLY_BENIGN) return {240, 190, 90};
  return {80, 230, 240};
}

// Writes on black with its bottom left at `place`, or as near as fits.
void Label(cv::Mat& picture, const std::string& text, cv::Point place, const cv::Scalar& colour) {
  if (text.empty()) return;
  const TextLine line = SetText(text, std::max(11, picture.cols / 50));
  place.x = std::max(0, std::min(place.x, picture.cols - line.ink.cols));
  place.y = std::max(0, std::min(place.y - line.baseline, picture.rows - line.ink.rows));
  const cv::Rect seen = cv::Rect(place, line.ink.size()) & cv::Rect({}, picture.size());
  cv::Mat written = picture(seen);
  cv::cvtColor(line.ink(seen - place), written, cv::COLOR_GRAY2BGR);
  cv::multiply(written, colour, written, 1 / 255.0);
}

cv::Mat Canvas(const cv::Mat& scan) {
  cv::Mat picture = Resample(scan, ShrinkToFit(scan.size(), kMaxOverlaySide)).clone();
  if (picture.channels() == 1) cv::cvtColor(picture, picture, cv::COLOR_GRAY2BGR);
  return picture;
}

double ScaleOf(const cv::Mat& canvas, const cv::Mat& scan) {
  return 1.0 * std::max(canvas.cols, canvas.rows) / std::max(scan.cols, scan.rows);
}

cv::Mat WithNotice(cv::Mat picture) {
  Label(picture, std::string(kNotice), {0, picture.rows}, cv::Scalar::all(200));
  return picture;
}

// Returns its box on the canvas.
cv::Rect DrawLesion(cv::Mat& picture, const v1::Lesion& lesion, double scale) {
  const auto at = [&](const v1::Point& point) {
    return cv::Point(cvRound(point.x() * scale), cvRound(point.y() * scale));
  };
  const cv::Scalar colour = ColourOf(lesion.verdict());
  const int weight = std::max(1, picture.cols / 700);
  for (const v1::Axis* axis : {&lesion.longest_axis(), &lesion.perpendicular_axis()}) {
    cv::line(picture, at(axis->start()), at(axis->end()), colour * 0.7, weight, cv::LINE_AA);
  }
  const auto contour =
      lesion.contour() | std::views::transform(at) | std::ranges::to<std::vector>();
  cv::polylines(picture, contour, /*isClosed=*/true, colour, weight, cv::LINE_AA);
  return cv::boundingRect(contour);
}

}  // namespace

std::string SizeText(const v1::Lesion& lesion) {
  const v1::Axis& longest = lesion.longest_axis();
  const v1::Axis& across = lesion.perpendicular_axis();
  return (lesion.cut_off() ? "at least " : "") +
         (longest.has_length_mm()
              ? absl::StrFormat("%.1f x %.1f mm", longest.length_mm(), across.length_mm())
              : absl::StrFormat("%.0f x %.0f px", longest.length_px(), across.length_px()));
}

std::string VerdictText(v1::Verdict verdict, double score) {
  if (verdict == v1::VERDICT_UNSPECIFIED) return "";
  if (verdict == v1::VERDICT_NOT_ASSESSED) return "not assessed";
  return absl::StrFormat("possibly %s %.2f",
                         verdict == v1::VERDICT_POSSIBLY_BENIGN ? "benign" : "malignant", score);
}

std::string VerdictText(const v1::Lesion& lesion) {
  return VerdictText(lesion.verdict(), lesion.malignancy_score());
}

std::string OutcomeText(v1::Outcome outcome) {
  if (outcome == v1::OUTCOME_LESIONS_FOUND) return "";
  return outcome == v1::OUTCOME_NO_LESION_FOUND ? "no lesion found" : "not assessed";
}

cv::Mat DrawOverlay(const cv::Mat& scan, const v1::ClassifyResponse& reply, int frame,
                    std::span<const std::string> captions) {
  cv::Mat picture = Canvas(scan);
  const double scale = ScaleOf(picture, scan);
  const cv::Scalar warning = ColourOf(v1::VERDICT_NOT_ASSESSED);
  for (const v1::LeftOut& part : reply.left_out()) {
    // Of a clip, only what is left out throughout is sure to be in this frame.
    if (!part.has_box() || reply.scan_areas().empty() ||
        (part.frames() > 0 && part.frames() < reply.frame_count()))
      continue;
    const cv::Rect2d source = FromMessage(part.box());
    const cv::Rect box(source.tl() * scale, source.br() * scale);
    cv::rectangle(picture, box, warning);
    Label(picture, "not analysed", {box.x + 4, box.y + box.height / 2}, warning);
  }
  for (const auto& [i, lesion] : std::views::enumerate(reply.lesions())) {
    if (lesion.frame() != frame) continue;
    const cv::Rect box = DrawLesion(picture, lesion, scale);
    const cv::Scalar colour = ColourOf(lesion.verdict());
    Label(picture, captions.empty() ? VerdictText(lesion) : captions[i],
          {box.x, box.y - 8 * std::max(1, picture.cols / 700)}, colour);
    Label(picture, SizeText(lesion), {box.x, box.br().y + 14 + picture.cols / 80}, colour);
  }
  Label(picture, (reply.degraded() ? "DEGRADED " : "") + OutcomeText(reply.outcome()), {0, 0},
        warning);
  return WithNotice(picture);
}

cv::Mat DrawKeyImage(const cv::Mat& scan, cv::Rect part, const v1::Lesion& lesion) {
  cv::Mat picture = Canvas(scan);
  const double scale = ScaleOf(picture, scan);
  const cv::Rect shown =
      DrawLesion(picture, lesion, scale) | cv::Rect(part.tl() * scale, part.br() * scale);
  return picture(shown & cv::Rect({}, picture.size()));
}

cv::Mat DrawHeat(const cv::Mat& grey, const cv::Mat& heat) {
  const cv::Mat strength = Canvas(heat);
  cv::Mat colours;
  cv::applyColorMap(strength, colours, cv::COLORMAP_INFERNO);
  return WithNotice(Canvas(grey).mul(~strength, 1 / 255.0) + colours.mul(strength, 1 / 255.0));
}

}  // namespace sonofold
