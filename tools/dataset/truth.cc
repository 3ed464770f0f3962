#include "tools/dataset/truth.h"

#include "common/base/files.h"
#include "common/base/status.h"

namespace sonofold {

absl::StatusOr<LabelledScan> ReadLabelledScan(const Case& entry) {
  ASSIGN_OR_RETURN(const std::string file, ReadFile(entry.image));
  ASSIGN_OR_RETURN(const Scan scan, About(entry.image.string(), ReadScan(file)));
  ASSIGN_OR_RETURN(const cv::Mat truth, ReadTrueMask(entry, scan.image.size()));
  return LabelledScan{scan, truth};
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
