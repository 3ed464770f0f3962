#include "common/lesion/geometry/measure.h"

#include <algorithm>
#include <cmath>
#include <opencv2/geometry.hpp>
#include <opencv2/imgproc.hpp>

#include "common/imaging/fan.h"
#include "common/lesion/messages/messages.h"

namespace sonofold {
namespace {

// Chords are found where pixels are square: y is multiplied by the pixel aspect.
using Points = std::vector<cv::Point2d>;

Points Squared(const Contour& contour, double pixel_aspect) {
  Points points;
  for (const cv::Point& point : contour) points.emplace_back(point.x, point.y * pixel_aspect);
  return points;
}

struct Chord {
  cv::Point2d start;
  cv::Point2d end;

  double length() const { return cv::norm(end - start); }
};

Chord LongestChord(const Points& hull) {
  Chord longest{hull[0], hull[0]};
  for (size_t i = 0; i < hull.size(); ++i) {
    for (size_t j = i + 1; j < hull.size(); ++j) {
      const Chord chord{hull[i], hull[j]};
      if (chord.length() > longest.length()) longest = chord;
    }
  }
  return longest;
}

// Slices the boundary across `axis`, a pixel at a time, and takes the widest slice.
Chord WidestAcross(const Chord& axis, const Points& contour) {
  if (axis.length() == 0) return axis;
  const cv::Point2d along = (axis.end - axis.start) / axis.length();
  const cv::Point2d across(-along.y, along.x);
  struct Slice {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
  };
  std::vector<Slice> slices(cvRound(axis.length()) + 1);
  for (const cv::Point2d& point : contour) {
    const cv::Point2d offset = point - axis.start;
    Slice& slice = slices[std::clamp<int>(cvRound(offset.dot(along)), 0, cvRound(axis.length()))];
    slice.low = std::min(slice.low, offset.dot(across));
    slice.high = std::max(slice.high, offset.dot(across));
  }
  const auto widest = std::ranges::max_element(
      slices, {}, [](const Slice& slice) { return slice.high - slice.low; });
  const cv::Point2d foot = axis.start + along * static_cast<double>(widest - slices.begin());
  return {foot + across * widest->low, foot + across * widest->high};
}

v1::Point PointAt(cv::Point2d point) { return ToMessage(SourcePoint{point.x, point.y}); }

v1::Axis AxisOf(Chord chord, const ScanArea& area) {
  v1::Axis axis;
  if (area.spacing) axis.set_length_mm(chord.length() * area.spacing->x);
  chord.start.y /= area.pixel_aspect;
  chord.end.y /= area.pixel_aspect;
  *axis.mutable_start() = PointAt(chord.start);
  *axis.mutable_end() = PointAt(chord.end);
  axis.set_length_px(chord.length());
  return axis;
}

// The contour without the points that lie on a straight line between their neighbours.
std::vector<cv::Point> Corners(const Contour& contour) {
  std::vector<cv::Point> corners;
  const size_t count = contour.size();
  for (size_t i = 0; i < count; ++i) {
    const cv::Point arriving = contour[i] - contour[(i + count - 1) % count];
    if (count == 1 || arriving != contour[(i + 1) % count] - contour[i]) {
      corners.push_back(contour[i]);
    }
  }
  return corners;
}

}  // namespace

v1::Lesion Measure(const Region& region, const ScanArea& area, cv::Size image_size) {
  v1::Lesion lesion;
  const Contour corners = Corners(region.contour);
  for (const cv::Point& corner : corners) *lesion.add_contour() = PointAt(corner);
  *lesion.mutable_box() = ToMessage(region.box);
  *lesion.mutable_mask() = EncodeMask(region.pixels, region.box.tl(), image_size);
  lesion.set_area_px(region.area);
  if (area.spacing) {
    *lesion.mutable_spacing() = ToMessage(*area.spacing);
    lesion.set_area_mm2(region.area * area.spacing->x * area.spacing->y);
  }

  const cv::Moments moments = cv::moments(region.pixels, /*binaryImage=*/true);
  *lesion.mutable_centre() =
      PointAt({region.box.x + moments.m10 / moments.m00, region.box.y + moments.m01 / moments.m00});

  Contour hull;  // On a pixel grid it has few corners: under 1,500 at any size.
  cv::convexHull(corners, hull);
  const Chord longest = LongestChord(Squared(hull, area.pixel_aspect));
  *lesion.mutable_longest_axis() = AxisOf(longest, area);
  *lesion.mutable_perpendicular_axis() =
      AxisOf(WidestAcross(longest, Squared(region.contour, area.pixel_aspect)), area);

  const double margin = area.fan.empty() ? 1 : 2;  // A fan's edge is found to about a pixel.
  lesion.set_cut_off(std::ranges::any_of(
      region.contour, [&](cv::Point2d at) { return DepthInTissue(area, {at.x, at.y}) < margin; }));
  return lesion;
}

Region RegionOf(const v1::Lesion& lesion) {
  Contour contour;
  for (const v1::Point& point : lesion.contour()) {
    contour.emplace_back(cvRound(point.x()), cvRound(point.y()));
  }
  return FillContours({contour}).at(0);
}

}  // namespace sonofold
