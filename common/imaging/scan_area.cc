#include "common/imaging/scan_area.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "common/imaging/colour.h"
#include "common/imaging/fan.h"
#include "common/imaging/network_input.h"
#include "common/imaging/screen.h"
#include "common/imaging/seams.h"

namespace sonofold {
namespace {

constexpr int kMaxSide = 2048;  // A larger picture is searched at a reduced size.
constexpr int kMinSideToSearch = 128;
constexpr int kMaxCuts = 48;

constexpr int kFadedEchoes = 12;          // Grey levels.
constexpr double kMaxDepthToWidth = 0.8;  // In a frame, which hides where black depths end.

// Takes a screen apart, at its seams and round its patches of tissue, until each piece is one view.
class Screen {
 public:
  explicit Screen(const cv::Mat1b& grey) : grey_(grey), ground_(FindGround(grey)) {}

  std::vector<cv::Rect> Views() {
    Search({{}, grey_.size()}, /*framed=*/true);
    for (cv::Rect& view : views_) view.height = DepthOf(view);
    return views_;
  }

  const Ground& ground() const { return ground_; }

 private:
  // Unless it may be `framed`, the piece is known to be all tissue.
  void Search(cv::Rect piece, bool framed) {
    piece = WithoutPlainBorder(grey_(piece)) + piece.tl();
    if (std::min(piece.width, piece.height) < kMinViewSide) return;
    const std::vector<cv::Rect> patches =
        framed ? FindPatches(grey_(piece), ground_) : std::vector<cv::Rect>{{{}, piece.size()}};
    for (cv::Rect patch : patches) {
      patch += piece.tl();
      const auto sides =
          ++cuts_ < kMaxCuts ? SplitAtSeam(grey_(patch), ground_.noise) : std::nullopt;
      const size_t before = views_.size();
      if (sides) {
        for (const cv::Rect side : *sides) Search(side + patch.tl(), /*framed=*/true);
      }
      if (views_.size() == before) views_.push_back(patch);
    }
  }

  // A scan whose echoes fade to black goes on below them, as far as the ground stays bare.
  int DepthOf(cv::Rect view) const {
    const auto row = [&](int y) { return grey_(cv::Rect(view.x, y, view.width, 1)); };
    const cv::Mat1b last = grey_(cv::Rect(view.x, view.br().y - 6, view.width, 5));
    const bool framed = views_.size() > 1 || view.y > grey_.rows / 30;
    const bool has_edge =
        MarkedShare(ContrastWith(ground_, last) > (framed ? 2 : kFadedEchoes)) > 0.5;
    if (has_edge) return view.height;
    int end = grey_.rows;
    if (framed) end = std::min(end, view.y + cvRound(kMaxDepthToWidth * view.width));
    for (const cv::Rect& other : views_) {
      const bool below = other.y >= view.br().y && other.x < view.br().x && view.x < other.br().x;
      if (below) end = std::min(end, other.y);
    }
    const double ink = ground_.shade + 60 + 4 * ground_.noise;
    int bottom = view.br().y;
    while (bottom < end && cv::norm(row(bottom), cv::NORM_INF) < ink) ++bottom;
    return bottom - view.y;
  }

  const cv::Mat1b& grey_;
  const Ground ground_;
  std::vector<cv::Rect> views_;
  int cuts_ = 0;
};

}  // namespace

std::vector<ScanArea> FindScanAreas(const cv::Mat& grey) {
  const cv::Size size = grey.size();
  const int reduction = (std::max(size.width, size.height) + kMaxSide - 1) / kMaxSide;
  std::vector<ScanArea> areas;
  if (std::min(size.width, size.height) >= kMinSideToSearch) {
    const cv::Mat1b reduced = reduction == 1 ? grey : Resample(grey, size / reduction);
    const auto enlarged = [&](cv::Point at) {
      return cv::Point(at.x * size.width / reduced.cols, at.y * size.height / reduced.rows);
    };
    Screen screen(reduced);
    for (const cv::Rect& view : screen.Views()) {
      ScanArea& area = areas.emplace_back(cv::Rect(enlarged(view.tl()), enlarged(view.br())));
      for (const cv::Point corner : FindFan(reduced(view), screen.ground())) {
        area.fan.push_back(enlarged(corner + view.tl()));
      }
    }
  }
  if (areas.empty()) {
    const cv::Rect content = WithoutPlainBorder(grey);
    return {{.box = content.empty() ? cv::Rect({}, size) : content}};
  }
  std::ranges::stable_sort(areas, {}, [](const ScanArea& area) { return area.box.x; });
  return areas;
}

}  // namespace sonofold
