#include "common/labels/places.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_join.h"
#include "absl/synchronization/mutex.h"
#include "common/base/plug_in.h"
#include "common/base/sha256.h"
#include "common/labels/clues.h"
#include "common/labels/declared.h"
#include "common/labels/ocr.h"
#include "common/labels/text_lines.h"

namespace sonofold::labels {
namespace {

constexpr std::array kReadingHeights = {20, 26, 17, 23};
constexpr size_t kMaxRememberedLines = 1024;

struct PlacedLabel {
  cv::Rect box;
  Label label;
};

absl::StatusOr<Label> ReadOnce(const cv::Mat1b& picture) {
  static const auto kReadLine = LoadPlugIn<decltype(SonofoldReadLine)>("ocr", "SonofoldReadLine");
  static const std::filesystem::path kData = ShippedPath("ocr");
  RETURN_IF_ERROR(kReadLine.status());
  std::vector<std::string> words;
  if (!(*kReadLine)(kData.c_str(), picture, words)) {
    return absl::FailedPreconditionError("cannot load Tesseract's model from " + kData.string());
  }
  return ParseLabel(absl::StrJoin(words, " "));
}

// Tesseract errs differently at each size, so a line that is in doubt is read again.
absl::StatusOr<Label> Recognize(const TextLine& line) {
  std::vector<Clues> sure;
  std::vector<Clues> doubtful;
  bool complete = false;
  for (const int height : kReadingHeights) {
    ASSIGN_OR_RETURN(const Label label, ReadOnce(line.Enlarged(height)));
    const bool confirmed = label.complete && std::ranges::contains(sure, label.sure);
    sure.push_back(label.sure);
    doubtful.push_back(label.doubtful);
    complete |= label.complete;
    if (confirmed || (sure.size() == 1 && label.sure.kinds() + label.doubtful.kinds() == 0)) break;
  }
  return Label{Clues::Vote(sure), Clues::Vote(doubtful), complete};
}

// Most of a screen's text is the same in every image of a study, so each line is read once. Only
// what it says of a place is kept, and never its words.
class LineMemory {
 public:
  absl::StatusOr<Label> Read(const TextLine& line) {
    const cv::Mat1b& picture = line.picture;
    const std::string key =
        absl::StrCat(picture.cols, Sha256({picture.ptr<char>(), picture.total()}));
    {
      const absl::MutexLock lock(mutex_);
      if (const auto known = labels_.find(key); known != labels_.end()) return known->second;
    }
    ASSIGN_OR_RETURN(const Label label, Recognize(line));
    const absl::MutexLock lock(mutex_);
    if (labels_.size() >= kMaxRememberedLines) labels_.clear();
    return labels_[key] = label;
  }

 private:
  absl::Mutex mutex_;
  std::map<std::string, Label> labels_ ABSL_GUARDED_BY(mutex_);
};

absl::StatusOr<std::vector<PlacedLabel>> ReadLabels(const cv::Mat& screen) {
  static absl::NoDestructor<LineMemory> memory;
  std::vector<PlacedLabel> labels;
  for (const TextLine& line : FindTextLines(screen)) {
    ASSIGN_OR_RETURN(labels.emplace_back(line.box).label, memory->Read(line));
  }
  return labels;
}

// Coloured text is found twice, and perhaps once in pieces. The better reading counts.
std::vector<PlacedLabel> WithoutDoubles(const std::vector<PlacedLabel>& labels) {
  const auto merit = [](const Label& label) {
    return std::pair(label.sure.kinds() + label.doubtful.kinds(), label.complete);
  };
  const auto is_best = [&](const PlacedLabel& one) {
    return std::ranges::none_of(labels, [&](const PlacedLabel& other) {
      return 2 * (one.box & other.box).area() > one.box.area() &&
             merit(other.label) > merit(one.label);
    });
  };
  return labels | std::views::filter(is_best) | std::ranges::to<std::vector>();
}

// In one row, however widely spaced, or in the next.
bool AreNear(cv::Rect one, cv::Rect other) {
  const cv::Rect both = one | other;
  const int height = std::max(one.height, other.height);
  return both.height - one.height - other.height < 1.5 * height &&
         both.width - one.width - other.width < 12 * height;
}

void TrustDoubtsNearLabels(std::vector<PlacedLabel>& labels) {
  for (bool changed = true; std::exchange(changed, false);) {
    for (PlacedLabel& one : labels) {
      const auto vouches = [&](const PlacedLabel& other) {
        return other.label.sure.kinds() > 0 && AreNear(one.box, other.box);
      };
      if (one.label.doubtful.kinds() == 0 || std::ranges::none_of(labels, vouches)) continue;
      one.label.sure.Add(std::exchange(one.label.doubtful, {}));
      changed = true;
    }
  }
}

size_t NearestView(cv::Rect text, std::span<const ScanArea> views) {
  const cv::Point middle = (text.tl() + text.br()) / 2;
  return std::ranges::min_element(
             views, {},
             [&](const ScanArea& view) {
               const cv::Rect box = view.box;
               return cv::norm(middle - cv::Point(std::clamp(middle.x, box.x, box.br().x),
                                                  std::clamp(middle.y, box.y, box.br().y)));
             }) -
         views.begin();
}

// A split screen often has one label for all, and only a plane under each view.
void ShareOneLabel(std::vector<Clues>& views) {
  Clues all;
  for (const Clues& view : views) all.Add(view);
  if (all.sides.size() > 1 || all.half_hours.size() > 1 || all.distances_mm.size() > 1 ||
      all.regions.size() > 1 || all.masses.size() > 1) {
    return;
  }
  all.planes.clear();
  for (Clues& view : views) view.Add(all);
}

v1::Place Prefer(const v1::Place& declared, v1::Place written) {
  const auto has_side = [](const v1::Place& place) {
    return place.laterality() != v1::LATERALITY_UNSPECIFIED;
  };
  written.set_side_in_doubt(has_side(declared) && has_side(written) &&
                            declared.laterality() != written.laterality());
  if (declared.has_clock() && declared.clock() != written.clock()) written.clear_half_past();
  written.MergeFrom(declared);
  return written;
}

}  // namespace

absl::StatusOr<std::vector<v1::Place>> ReadPlaces(const Scan& scan,
                                                  std::span<const ScanArea> views) {
  if (views.empty()) return std::vector<v1::Place>();
  ASSIGN_OR_RETURN(std::vector<PlacedLabel> labels, ReadLabels(scan.image));
  labels = WithoutDoubles(labels);
  TrustDoubtsNearLabels(labels);
  std::vector<Clues> written(views.size());
  for (const auto& [box, label] : labels) written[NearestView(box, views)].Add(label.sure);
  ShareOneLabel(written);

  v1::Place declared;
  if (!scan.dicom_header.empty()) {
    ASSIGN_OR_RETURN(const dicom::Header header, dicom::ParseHeader(scan.dicom_header));
    declared = DeclaredPlace(header);
  }
  if (views.size() > 1) declared.clear_plane();  // It cannot be that of them all.
  return written | std::views::transform([&](const Clues& clues) {
           return Prefer(declared, clues.Settle());
         }) |
         std::ranges::to<std::vector>();
}

}  // namespace sonofold::labels
