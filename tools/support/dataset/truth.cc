#include "tools/support/dataset/truth.h"

#include <opencv2/core.hpp>

#include "common/base/files.h"
#include "common/base/status.h"
#include "common/imaging/fan.h"
#include "common/imaging/network_input.h"

namespace sonofold {

absl::StatusOr<LabelledScan> ReadLabelledScan(const Case& entry) {
  ASSIGN_OR_RETURN(const std::string file, ReadFile(entry.image));
  ASSIGN_OR_RETURN(const Scan scan, About(entry.image.string(), ReadScan(file)));
  ASSIGN_OR_RETURN(const cv::Mat truth, ReadTrueMask(entry, scan.image.size()));
  return LabelledScan{scan, truth};
}

absl::StatusOr<MaskedScan> ReadMaskedScan(const Case& entry, double max_side) {
  ASSIGN_OR_RETURN(const LabelledScan image, ReadLabelledScan(entry));
  const auto& [whole, mask] = image;
  if (!whole.out_of_scope.empty()) return Invalid(entry.image.string(), ": ", whole.out_of_scope);
  cv::Rect area;
  for (const ScanArea& view : whole.areas) area |= view.box;
  const cv::Mat grey = WithFansFilled(whole.grey, whole.areas);
  const int square_height = cvRound(area.height * whole.areas[0].pixel_aspect);
  const cv::Size size = ShrinkToFit({area.width, std::max(1, square_height)}, max_side);
  MaskedScan scan{Resample(grey(area), size), Resample(mask(area), size) > 127};
  if (entry.label != Label::kNormal && !entry.LacksMask() && !cv::hasNonZero(scan.mask)) {
    return Invalid("the lesion is too small, or lies outside the scan");
  }
  return scan;
}

cv::Mat LargestLesion(const cv::Mat& truth) {
  return PaintRegions({FindRegions(truth).data(), 1}, truth.size());
}

std::optional<Region> OutlineOf(const cv::Mat& lesion, const cv::Mat& outlines) {
  constexpr double kMinDice = 0.4;
  for (const Region& region : FindRegions(outlines)) {
    if (Dice(lesion, PaintRegions({&region, 1}, lesion.size())) >= kMinDice) return region;
  }
  return std::nullopt;
}

}  // namespace sonofold
