// An image's views and regions, as the services tell each other of them.

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "common/imaging/geometry.h"
#include "common/lesion/geometry/region.h"
#include "common/lesion/messages/messages.h"
#include "sonofold/internal/v1/internal.pb.h"

namespace sonofold {

// Of the source image.
inline cv::Size ImageSize(const internal::v1::Layout& layout) {
  return {layout.width(), layout.height()};
}

// Fails unless it has views, and they lie in the image.
absl::Status CheckLayout(const internal::v1::Layout& layout);

internal::v1::View MakeView(const ScanArea& area, const Transform& transform);
ScanArea AreaOf(const internal::v1::View& view);
Transform TransformOf(const internal::v1::View& view);

// The number of the view whose tissue holds `point`, if one does.
std::optional<int> ViewAt(const internal::v1::Layout& layout, SourcePoint point);

void AddRegions(std::span<const Region> regions, internal::v1::ViewVote& vote);
// Fails if one leaves `area`.
absl::StatusOr<std::vector<Region>> RegionsOf(const internal::v1::ViewVote& vote, cv::Rect area);

}  // namespace sonofold
