#include "common/scan/views.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/imaging/limits.h"
#include "common/imaging/scan_area.h"
#include "common/imaging/scope.h"

namespace sonofold {
namespace {

// Of the largest declared region. Less is a thumbnail, a pictogram or a panel of text.
constexpr double kMinUndeclaredShare = 0.25;

int SizeOf(const ScanArea& area) { return area.box.area(); }

}  // namespace

std::vector<ScanArea> FindViews(const Scan& scan) {
  const cv::Mat& grey = scan.grey;
  const std::vector<ScanArea>& regions = scan.regions;
  std::vector<ScanArea> views;
  int declared = 0;
  for (const ScanArea& region : regions) {
    declared += SizeOf(region);
    for (const ScanArea& found : FindScanAreas(grey(region.box))) {
      ScanArea& view = views.emplace_back(region);
      view.box = found.box + region.box.tl();
      for (const cv::Point corner : found.fan) view.fan.push_back(corner + region.box.tl());
    }
  }
  if (regions.empty()) return views;
  const double least = kMinUndeclaredShare * SizeOf(std::ranges::max(regions, {}, SizeOf));
  if (grey.size().area() - declared < least) return views;
  cv::Mat rest = grey.clone();
  for (const ScanArea& region : regions) rest(region.box) = 0;
  for (const cv::Rect trace : scan.traces) rest(trace & cv::Rect({}, rest.size())) = 0;
  for (ScanArea& view : FindScanAreas(rest)) {
    const auto overlaps = [&](const ScanArea& region) { return !(region.box & view.box).empty(); };
    if (SizeOf(view) < least || std::ranges::any_of(regions, overlaps) ||
        WhyNotBMode(grey(view.box))) {
      continue;
    }
    view.pixel_aspect = regions[0].pixel_aspect;
    views.push_back(std::move(view));
  }
  return views;
}

Views ChooseViews(const Scan& scan) {
  Views views;
  if (!scan.out_of_scope.empty()) {
    return {.left_out = {{{{}, scan.image.size()}, scan.out_of_scope}},
            .out_of_scope = scan.out_of_scope};
  }
  for (const ScanArea& area : scan.areas) {
    const std::optional<NotBMode> fault = WhyNotBMode(scan.image(area.box));
    if (!fault) {
      views.analysed.push_back(area);
      continue;
    }
    const std::string why = absl::StrCat(" does not look like B-mode ultrasound: ", fault->reason);
    views.out_of_scope = "the image" + why;
    if (fault->may_show_tissue) views.left_out.push_back({area.box, "a part of the image" + why});
  }
  if (!views.analysed.empty()) views.out_of_scope.clear();
  while (views.analysed.size() > kMaxScanAreas) {
    const auto smallest = std::ranges::min_element(views.analysed, {}, SizeOf);
    views.left_out.push_back(
        {smallest->box, absl::StrCat("only the ", kMaxScanAreas, " largest views are analysed")});
    views.analysed.erase(smallest);
  }
  return views;
}

}  // namespace sonofold
