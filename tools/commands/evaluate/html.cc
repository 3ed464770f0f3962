#include "tools/commands/evaluate/html.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "common/imaging/codec.h"
#include "common/imaging/network_input.h"
#include "common/lesion/geometry/region.h"
#include "common/lesion/messages/messages.h"
#include "tools/commands/evaluate/charts.h"
#include "tools/support/dataset/truth.h"

namespace sonofold {
namespace {

constexpr size_t kPictures = 4;  // Of the best, and of the worst.

constexpr std::string_view kPage = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Sonofold evaluation</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 1100px; margin: 2em auto; padding: 0 1em }
h2 { border-top: 2px solid; margin-top: 2em; padding-top: .5em } h3 { margin: 1.6em 0 .3em }
p { margin: .4em 0; max-width: 50em } small, figcaption { color: #566070; font-size: 12px }
table { border-collapse: collapse; margin: .5em 0; font-variant-numeric: tabular-nums }
th, td { border-bottom: 1px solid #dde1e6; padding: .2em .8em; text-align: right } th:first-child { text-align: left }
tbody th { font-weight: normal } svg { max-width: 100%%; margin: .5em 1em 0 0; font-size: 12px; vertical-align: top }
.grid { stroke: #e4e7eb } .whisker { stroke: #7b8694 } .box { stroke: #9cc3e6; stroke-width: 14 }
.median { stroke: #0b4f8a; stroke-width: 2 } polyline { fill: none; stroke: #0b4f8a; stroke-width: 2 }
figure { display: inline-block; margin: 0 8px 8px 0; width: 260px; vertical-align: top; overflow-wrap: anywhere } img { width: 100%% }
</style>
<h1>Sonofold evaluation</h1>
<p><b>%s</b> This report shows patients' images.</p>
<p>Bundle <b>%s</b> <small>%s</small>, %s thresholds, route <b>%s</b>.</p>
<p><b>Dice</b> is the overlap of the outline with the true one: 1 is perfect, and a miss is 0.
<b>TPF</b> is the share of the lesion that is outlined, and <b>FPF</b> the share of the rest of the image that is.
A <b>false lesion</b> is an outline that touches no true one. <b>AUC</b> is the chance that a malignant lesion scores above a benign one.
Small figures are 95%% intervals from resampling patients. Boxes show quartiles and whiskers the 5th to 95th percentile, for kinds with five images or more.</p>
%s</html>
)";

std::string Cell(const Figure& figure) {
  if (!figure.value) return "";
  if (figure.is_count) return absl::StrCat(*figure.value);
  if (!figure.interval) return absl::StrFormat("%.4f", *figure.value);
  return absl::StrFormat("%.3f <small>%.3f to %.3f</small>", *figure.value, figure.interval->low,
                         figure.interval->high);
}

std::string TableHtml(const Sheet& sheet) {
  std::string html = absl::StrCat("<h3>", Escaped(sheet.title), "</h3><p>", Escaped(sheet.note),
                                  "</p>\n<table><thead><tr><th></th><th>Images</th>");
  for (const std::string& column : sheet.columns) {
    absl::StrAppend(&html, "<th>", Escaped(column), "</th>");
  }
  html += "</tr></thead><tbody>\n";
  for (const Row& row : sheet.rows) {
    absl::StrAppend(&html, "<tr><th>", Escaped(row.name), "</th><td>", row.images, "</td>");
    for (const Figure& figure : row.figures) absl::StrAppend(&html, "<td>", Cell(figure), "</td>");
    html += "</tr>\n";
  }
  return absl::StrCat(html, "</tbody></table>\n", sheet.charts, "\n");
}

absl::StatusOr<std::string> Picture(const Evidence& evidence, int index) {
  const Case& entry = evidence.cases[index];
  ASSIGN_OR_RETURN(const LabelledScan image, ReadLabelledScan(entry));
  ASSIGN_OR_RETURN(const cv::Mat found, DecodeMask(evidence.findings.masks[index]));
  const cv::Size size = ShrinkToFit(image.scan.grey.size(), 400);
  cv::Mat picture;
  cv::cvtColor(Resample(image.scan.grey, size), picture, cv::COLOR_GRAY2BGR);
  for (const auto& [mask, colour] :
       {std::pair(image.truth, cv::Scalar(240, 190, 90)), {found, {0, 140, 255}}}) {
    cv::polylines(picture, FindContours(Resample(mask, size) > 127), /*isClosed=*/true, colour, 2);
  }
  const CaseResult& result = evidence.findings.results[index];
  return absl::StrFormat(
      R"(<figure><img alt="" src="data:image/jpeg;base64,%s"><figcaption>%s: %s, %s%s</figcaption></figure>)",
      absl::Base64Escape(EncodePreview(picture)), Escaped(entry.image.filename().string()),
      LabelName(entry.label), entry.LacksMask() ? "" : absl::StrFormat("Dice %.2f, ", result.dice),
      result.score > 0 ? absl::StrFormat("score %.2f", result.score) : "no score");
}

}  // namespace

absl::StatusOr<std::string> HtmlSection(const std::string& title, const std::vector<Sheet>& sheets,
                                        const Evidence& evidence, Subset group) {
  std::string html = absl::StrCat("<h2>", Escaped(title), "</h2>\n");
  for (const Sheet& sheet : sheets) html += TableHtml(sheet);
  std::string missed;
  for (const int i : group) {
    if (evidence.cases[i].label != Label::kMalignant ||
        evidence.findings.results[i].called_malignant)
      continue;
    ASSIGN_OR_RETURN(const std::string picture, Picture(evidence, i));
    missed += picture;
  }
  if (!missed.empty()) {
    html +=
        "<h3>Every missed cancer</h3><p>At high sensitivity. Sonofold's outline is orange.</p>\n" +
        missed;
  }
  std::erase_if(group, [&](int i) {
    return evidence.cases[i].mask.empty() || evidence.cases[i].label == Label::kNormal;
  });
  if (group.empty()) return html;
  std::ranges::stable_sort(group, {}, [&](int i) { return evidence.findings.results[i].dice; });
  for (const char* which : {"worst", "best"}) {
    absl::StrAppend(&html, "<h3>The ", which,
                    " outlines</h3><p>The true outline is blue, and Sonofold's orange.</p>\n");
    for (size_t i = 0; i < std::min(kPictures, group.size()); ++i) {
      ASSIGN_OR_RETURN(const std::string picture, Picture(evidence, group[i]));
      html += picture;
    }
    std::ranges::reverse(group);
  }
  return html;
}

std::string HtmlPage(const v1::GetModelInfoResponse& model, const std::string& route,
                     const std::string& sections) {
  return absl::StrFormat(kPage, Escaped(model.notice()), Escaped(model.name()),
                         Escaped(model.bundle_digest()),
                         Escaped(model.calibration().empty() ? "its own" : model.calibration()),
                         Escaped(route), sections);
}

}  // namespace sonofold
