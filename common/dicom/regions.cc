#include "common/dicom/regions.h"

#include <algorithm>
#include <cmath>

#include "common/dicom/toolkit.h"

namespace sonofold::dicom {
namespace {

// Values of Region Spatial Format, Region Data Type and Physical Units.
constexpr int k2d = 1;
constexpr int kMMode = 2;
constexpr int kSpectral = 3;
constexpr int kTissue = 1;
constexpr int kColourFlow = 2;
constexpr int kCentimetres = 3;

constexpr int kMaxOvershoot = 2;   // Pixels. Scanners confuse the last column with the count.
constexpr int kMinRegionSide = 8;  // Less is a placeholder, such as corners that are all 0.
constexpr size_t kMaxRegions = 64;

std::optional<Spacing> SpacingOf(std::optional<double> x, std::optional<double> y, double unit) {
  const Spacing spacing{std::abs(x.value_or(0)) * unit, std::abs(y.value_or(0)) * unit};
  return IsPlausible(spacing) ? std::optional(spacing) : std::nullopt;
}

ScanArea AreaOf(cv::Rect box, std::optional<Spacing> spacing, DcmItem& attributes) {
  if (spacing) return {box, spacing->y / spacing->x, spacing};
  const Spacing shape{Number(attributes, DCM_PixelAspectRatio, 1).value_or(1),
                      Number(attributes, DCM_PixelAspectRatio, 0).value_or(1)};
  return {box, IsPlausible({1, shape.y / shape.x}) ? shape.y / shape.x : 1};
}

ScanArea ReadRegion(DcmItem& region, DcmItem& attributes) {
  const auto corner = [&](const DcmTagKey& x, const DcmTagKey& y) {
    return cv::Point(Integer(region, x), Integer(region, y));
  };
  const cv::Point first = corner(DCM_RegionLocationMinX0, DCM_RegionLocationMinY0);
  const cv::Point last = corner(DCM_RegionLocationMaxX1, DCM_RegionLocationMaxY1);
  const bool metric = Integer(region, DCM_PhysicalUnitsXDirection) == kCentimetres &&
                      Integer(region, DCM_PhysicalUnitsYDirection) == kCentimetres;
  return AreaOf({first, cv::Size(last - first) + cv::Size(1, 1)},
                SpacingOf(Number(region, DCM_PhysicalDeltaX), Number(region, DCM_PhysicalDeltaY),
                          metric ? 10 : 0),
                attributes);
}

// Some scanners describe one view twice, or mark a zoom box within it.
void DropNested(std::vector<ScanArea>& areas) {
  for (size_t i = areas.size(); i-- > 0;) {
    const cv::Rect box = areas[i].box;
    const auto covers = [&](const ScanArea& other) {
      return &other != &areas[i] && other.box.area() >= box.area() &&
             (other.box & box).area() > box.area() / 2;
    };
    if (std::ranges::any_of(areas, covers)) areas.erase(areas.begin() + static_cast<int>(i));
  }
}

Layout WithoutRegions(const Header& header) {
  DcmItem& attributes = *header.attributes;
  std::optional<Spacing> spacing = SpacingOf(Number(attributes, DCM_PixelSpacing, 1),
                                             Number(attributes, DCM_PixelSpacing, 0), 1);
  if (spacing && spacing->x == 1 && spacing->y == 1) spacing.reset();  // A converter's filler.
  return {.areas = {AreaOf({{}, header.size}, spacing, attributes)},
          .no_spacing_reason = spacing ? "" : "the file does not give the size of a pixel"};
}

}  // namespace

Layout ReadLayout(const Header& header) {
  DcmItem& attributes = *header.attributes;
  std::vector<DcmItem*> regions = Items(attributes, DCM_SequenceOfUltrasoundRegions);
  regions.resize(std::min(regions.size(), kMaxRegions));
  Layout layout;
  // A Doppler image may call a whole view a colour flow region. A box within a view is dropped
  // below.
  for (const int type : {kTissue, kColourFlow}) {
    for (DcmItem* region : regions) {
      if (Integer(*region, DCM_RegionSpatialFormat) != k2d ||
          Integer(*region, DCM_RegionDataType) != type)
        continue;
      const ScanArea area = ReadRegion(*region, attributes);
      if (std::min(area.box.width, area.box.height) >= kMinRegionSide) layout.areas.push_back(area);
    }
  }
  for (DcmItem* region : regions) {
    const int format = Integer(*region, DCM_RegionSpatialFormat);
    if (format == kMMode || format == kSpectral)
      layout.traces.push_back(ReadRegion(*region, attributes).box);
  }
  if (layout.areas.empty()) return layout.traces.empty() ? WithoutRegions(header) : Layout();

  DropNested(layout.areas);
  const cv::Rect image({}, header.size);
  for (ScanArea& area : layout.areas) {
    const cv::Rect within = area.box & image;
    if (within.empty() || area.box.width - within.width > kMaxOvershoot ||
        area.box.height - within.height > kMaxOvershoot) {
      return {
          .areas = {AreaOf(image, std::nullopt, attributes)},
          .no_spacing_reason =
              "the file's ultrasound regions lie outside the image, which was probably cropped or "
              "scaled after scanning"};
    }
    area.box = within;
    if (!area.spacing) {
      layout.no_spacing_reason = "the file's ultrasound region is not calibrated in centimetres";
    }
  }
  return layout;
}

}  // namespace sonofold::dicom
