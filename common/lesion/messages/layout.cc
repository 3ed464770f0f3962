#include "common/lesion/messages/layout.h"

#include <algorithm>
#include <ranges>

#include "common/base/status.h"
#include "common/imaging/fan.h"
#include "common/imaging/image_header.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

pb::Polygon ToPolygon(const Contour& corners) {
  pb::Polygon polygon;
  for (const cv::Point corner : corners) {
    polygon.add_coordinates(corner.x);
    polygon.add_coordinates(corner.y);
  }
  return polygon;
}

Contour CornersOf(const pb::Polygon& polygon) {
  Contour corners;
  for (int i = 1; i < polygon.coordinates_size(); i += 2) {
    corners.emplace_back(polygon.coordinates(i - 1), polygon.coordinates(i));
  }
  return corners;
}

}  // namespace

absl::Status CheckLayout(const pb::Layout& layout) {
  if (layout.views().empty()) return Invalid("the image has no views");
  for (const pb::View& view : layout.views()) {
    const cv::Rect area = FromMessage(view.scan_area());
    if ((area & cv::Rect({}, ImageSize(layout))) != area) return Invalid("a view leaves the image");
  }
  return CheckImageSize(layout.width(), layout.height());
}

pb::View MakeView(const ScanArea& area, const Transform& transform) {
  pb::View view;
  *view.mutable_scan_area() = ToMessage(area.box);
  *view.mutable_network_area() = ToMessage(transform.network);
  view.set_pixel_aspect(area.pixel_aspect);
  if (area.spacing) *view.mutable_spacing() = ToMessage(*area.spacing);
  *view.mutable_fan() = ToPolygon(area.fan);
  return view;
}

ScanArea AreaOf(const pb::View& view) {
  ScanArea area{.box = FromMessage(view.scan_area()),
                .pixel_aspect = view.pixel_aspect(),
                .fan = CornersOf(view.fan())};
  if (view.has_spacing()) area.spacing = FromMessage(view.spacing());
  return area;
}

Transform TransformOf(const pb::View& view) {
  return {FromMessage(view.scan_area()), FromMessage(view.network_area())};
}

std::optional<int> ViewAt(const pb::Layout& layout, SourcePoint point) {
  for (int i = 0; i < layout.views_size(); ++i) {
    if (DepthInTissue(AreaOf(layout.views(i)), point) >= 0) return i;
  }
  return std::nullopt;
}

void AddRegions(std::span<const Region> regions, pb::ViewVote& vote) {
  for (const Region& region : regions) *vote.add_regions() = ToPolygon(region.contour);
}

absl::StatusOr<std::vector<Region>> RegionsOf(const pb::ViewVote& vote, cv::Rect area) {
  auto contours =
      vote.regions() | std::views::transform(CornersOf) | std::ranges::to<std::vector>();
  const auto is_within = [&](cv::Point corner) { return area.contains(corner); };
  if (!std::ranges::all_of(contours | std::views::join, is_within))
    return Invalid("a region leaves its view");
  return FillContours(std::move(contours));
}

}  // namespace sonofold
