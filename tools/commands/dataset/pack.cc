#include "tools/commands/dataset/pack.h"

#include <opencv2/imgcodecs.hpp>

#include "common/base/files.h"
#include "common/base/status.h"
#include "tools/support/dataset/truth.h"

namespace sonofold {
namespace {

constexpr double kMaxSide = 320;

absl::Status Write(const std::filesystem::path& path, const cv::Mat& image,
                   const std::vector<int>& settings) {
  std::vector<uint8_t> bytes;
  cv::imencode(path.extension(), image, bytes, settings);
  return WriteFile(path, std::string(bytes.begin(), bytes.end()));
}

}  // namespace

Listing Pack(const std::filesystem::path& manifest, const std::filesystem::path& folder) {
  ASSIGN_OR_RETURN(const std::vector<Case> cases, ReadManifest(manifest));
  RETURN_IF_ERROR(MakeFolder(folder));
  std::vector<Listed> packed;
  for (const Case& entry : cases) {
    if (!entry.IsForTraining()) continue;
    ASSIGN_OR_RETURN(const MaskedScan scan, About(entry.place, ReadMaskedScan(entry, kMaxSide)));
    const std::filesystem::path image = folder / absl::StrCat(packed.size() + 1, ".jpg");
    const std::filesystem::path mask = folder / absl::StrCat(packed.size() + 1, ".png");
    RETURN_IF_ERROR(
        Write(image, scan.grey, {cv::IMWRITE_JPEG_QUALITY, 80, cv::IMWRITE_JPEG_OPTIMIZE, 1}));
    RETURN_IF_ERROR(Write(mask, scan.mask, {cv::IMWRITE_PNG_BILEVEL, 1}));
    packed.push_back({image,
                      {mask},
                      entry.source,
                      entry.patient_as_typed,
                      std::string(LabelName(entry.label)),
                      "train",
                      entry.notes,
                      entry.group});
    if (entry.LacksMask()) packed.back().masks.clear();
  }
  return packed;
}

}  // namespace sonofold
