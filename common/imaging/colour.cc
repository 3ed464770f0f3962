#include "common/imaging/colour.h"

#include <algorithm>
#include <array>
#include <opencv2/geometry.hpp>
#include <opencv2/imgproc.hpp>
#include <vector>

#include "common/imaging/codec.h"
#include "common/imaging/network_input.h"

namespace sonofold {
namespace {

constexpr int kFlowMapSide = 400;
constexpr int kBoxMapSide = 64;

// Distances from the tint, in levels of Cr and Cb.
constexpr int kFaintChroma = 12;
constexpr int kSpeckChroma = 22;
constexpr int kVividChroma = 36;

constexpr double kMaxColouredShare = 0.25;
constexpr double kMaxFlowShare = 0.004;  // Of a lesion's box.

// A speck of flow shows that Doppler is on, and its box reaches well past the speck.
constexpr double kSpeckReach = 0.15;  // Of the scan's longer side.
constexpr int kMinSpeckArea = 12;
constexpr double kMinSpeckSolidity = 0.75;  // A caliper's cross fills about half of its hull.

using Chroma = cv::Mat_<cv::Point>;  // Red in x, and blue in y.

int Median(std::vector<uint8_t>& values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

enum class Against : uint8_t { kGrey, kTint };

// A tint follows brightness, so it is the median chroma in each band of luma.
Chroma ChromaOf(const cv::Mat& bgr, Against against) {
  constexpr int kBand = 32;
  cv::Mat_<cv::Vec3b> pixels;
  cv::cvtColor(bgr, pixels, cv::COLOR_BGR2YCrCb);
  std::array<std::vector<uint8_t>, 256 / kBand> reds;
  std::array<std::vector<uint8_t>, 256 / kBand> blues;
  for (const cv::Vec3b& pixel : pixels) {
    reds[pixel[0] / kBand].push_back(pixel[1]);
    blues[pixel[0] / kBand].push_back(pixel[2]);
  }
  std::array<cv::Point, 256 / kBand> tints;
  for (size_t band = 0; band < tints.size(); ++band) {
    const bool tinted = against == Against::kTint && !reds[band].empty();
    tints[band] = tinted ? cv::Point(Median(reds[band]), Median(blues[band])) : cv::Point(128, 128);
  }
  Chroma chroma(pixels.size());
  std::transform(pixels.begin(), pixels.end(), chroma.begin(), [&](const cv::Vec3b& pixel) {
    return cv::Point(pixel[1], pixel[2]) - tints[pixel[0] / kBand];
  });
  return chroma;
}

template <typename Test>
cv::Mat Where(const Chroma& chroma, Test test) {
  cv::Mat_<uint8_t> marked(chroma.size());
  std::transform(chroma.begin(), chroma.end(), marked.begin(),
                 [&](cv::Point one) { return test(one) ? 255 : 0; });
  return marked;
}

cv::Mat Beyond(const Chroma& chroma, int distance) {
  return Where(chroma, [&](cv::Point one) { return one.dot(one) > distance * distance; });
}

cv::Mat WithoutThinMarks(const cv::Mat& marked) {
  cv::Mat thick;
  cv::morphologyEx(marked, thick, cv::MORPH_OPEN, cv::Mat());
  return thick;
}

// Elastography: a box full of changing colours, with grey beside it. Empty if there is none.
cv::Rect FindColourBox(const cv::Mat& thumbnail, int least_chroma) {
  const cv::Mat coloured =
      WithoutThinMarks(Beyond(ChromaOf(thumbnail, Against::kGrey), least_chroma));
  std::vector<std::vector<cv::Point>> patches;
  cv::Mat bridged;  // Between two colours, a map may pass close to grey.
  cv::morphologyEx(coloured, bridged, cv::MORPH_CLOSE, cv::Mat(), {-1, -1}, 5,
                   cv::BORDER_REPLICATE);
  cv::findContours(bridged, patches, cv::RETR_EXTERNAL, cv::CHAIN_APPROX_SIMPLE);
  for (const std::vector<cv::Point>& patch : patches) {
    const cv::Rect box = cv::boundingRect(patch);
    const double share = box.area() / static_cast<double>(thumbnail.total());
    if (share > 0.02 && share < 0.85 && MarkedShare(coloured(box)) > 0.7 &&
        MarkedShare(coloured) < share + 0.05 &&
        MarkedShare(Beyond(ChromaOf(thumbnail(box), Against::kTint), kFaintChroma)) > 0.1) {
      return box;
    }
  }
  return {};
}

// A pale map needs a keen eye, and a scanner's faintly blue grey a duller one.
cv::Rect FindColourBox(const cv::Mat& thumbnail) {
  return FindColourBox(thumbnail, kFaintChroma / 2) | FindColourBox(thumbnail, kFaintChroma);
}

// Where scanners put their logo, their mark for the probe's side, and a pictogram.
bool IsAtAnEdge(cv::Rect speck, cv::Size map) {
  const double across = std::abs((speck.x + speck.width / 2.0) / map.width - 0.5);
  const double down = std::abs((speck.y + speck.height / 2.0) / map.height - 0.5);
  return std::max(across, down) > 0.44 || std::min(across, down) > 0.3;
}

// The frame that a scanner draws round what it colours, told by its two thin upright sides. Empty
// if there is none, or it is slanted.
cv::Rect FindDopplerFrame(const cv::Mat& grey) {
  constexpr int kLineContrast = 12;
  const cv::Mat middle = grey.colRange(2, grey.cols - 2);
  const cv::Mat left = grey.colRange(0, middle.cols);
  const cv::Mat right = grey.colRange(4, grey.cols);
  cv::Mat thin = (middle - cv::max(left, right) > kLineContrast) |
                 (cv::min(left, right) - middle > kLineContrast);
  cv::blur(thin, thin, {1, 1 + grey.rows / 7});
  std::vector<std::vector<cv::Point>> lines;
  cv::findContours(thin > 127, lines, cv::RETR_EXTERNAL, cv::CHAIN_APPROX_SIMPLE);
  cv::Rect frame;
  for (const std::vector<cv::Point>& line : lines) {
    const cv::Rect box = cv::boundingRect(line);
    const bool pictogram = box.y > grey.rows * 3 / 4;
    if (box.height > grey.rows / 10 && !pictogram) frame |= box;
  }
  return frame.width > grey.cols / 10 ? frame : cv::Rect();
}

// Flow is red or blue, where calipers and text are mostly yellow, green or cyan.
cv::Mat RedOrBlue(const Chroma& chroma) {
  return Where(chroma, [](cv::Point one) {
    return std::max(one.x, one.y) > kSpeckChroma && one.x + one.y > 0;
  });
}

void MarkRoundSpecks(const cv::Mat& red_or_blue, cv::Mat& flow) {
  const cv::Mat thick = WithoutThinMarks(red_or_blue);
  std::vector<std::vector<cv::Point>> specks;
  cv::findContours(red_or_blue, specks, cv::RETR_EXTERNAL, cv::CHAIN_APPROX_SIMPLE);
  const int reach = cvRound(kSpeckReach * std::max(flow.cols, flow.rows));
  for (const std::vector<cv::Point>& speck : specks) {
    const cv::Rect box = cv::boundingRect(speck);
    if (IsAtAnEdge(box, flow.size()) || !cv::hasNonZero(thick(box))) continue;
    std::vector<cv::Point> hull;
    cv::convexHull(speck, hull);
    const int area = cv::countNonZero(red_or_blue(box));
    const double hull_area = cv::contourArea(hull) + cv::arcLength(hull, /*closed=*/true) / 2;
    if (area < kMinSpeckArea || area < kMinSpeckSolidity * hull_area) continue;
    cv::rectangle(flow, box.tl() - cv::Point(reach, reach), box.br() + cv::Point(reach, reach), 255,
                  cv::FILLED);
  }
}

cv::Rect Scaled(cv::Rect box, double scale, cv::Size within) {
  return cv::Rect(cvFloor(box.x * scale), cvFloor(box.y * scale), cvCeil(box.width * scale),
                  cvCeil(box.height * scale)) &
         cv::Rect({}, within);
}

}  // namespace

bool IsInManyColours(const cv::Mat& scan) {
  return MarkedShare(Beyond(ChromaOf(scan, Against::kTint), kFaintChroma)) > kMaxColouredShare &&
         FindColourBox(scan).empty();
}

cv::Mat FindColourFlow(const cv::Mat& scan) {
  const cv::Mat reduced = Resample(scan, ShrinkToFit(scan.size(), kFlowMapSide));
  const Chroma chroma = ChromaOf(reduced, Against::kTint);
  cv::Mat flow = WithoutThinMarks(Beyond(chroma, kVividChroma));
  const cv::Mat red_or_blue = RedOrBlue(chroma);
  if (cv::hasNonZero(red_or_blue)) {
    MarkRoundSpecks(red_or_blue, flow);
    const cv::Rect frame =
        Scaled(FindDopplerFrame(ToGrey(scan)), 1.0 * flow.cols / scan.cols, flow.size());
    if (!frame.empty() && cv::hasNonZero(red_or_blue(frame))) flow(frame) = 255;  // However little.
  }
  const cv::Mat thumbnail = Resample(reduced, ShrinkToFit(reduced.size(), kBoxMapSide));
  cv::rectangle(flow,
                Scaled(FindColourBox(thumbnail), 1.0 * flow.cols / thumbnail.cols, flow.size()),
                255, cv::FILLED);
  return flow;
}

bool ColourCovers(const cv::Mat& flow, cv::Rect lesion, cv::Size scan_size) {
  const cv::Rect box = Scaled(lesion, 1.0 * flow.cols / scan_size.width, flow.size());
  return !box.empty() && MarkedShare(flow(box)) > kMaxFlowShare;
}

}  // namespace sonofold
