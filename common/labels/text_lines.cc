#include "common/labels/text_lines.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>
#include <ranges>

#include "common/imaging/network_input.h"

namespace sonofold::labels {
namespace {

constexpr double kMaxSide = 2048;
constexpr int kMinContrast = 80;
constexpr int kMinBrightness = 140;
constexpr int kMinHeight = 6;
constexpr int kMaxHeight = 64;
constexpr double kMaxGap = 3;  // In heights of a line.
// These bound the time that a page of text, or of noise, can take.
constexpr size_t kMaxGlyphs = 4000;
constexpr size_t kMaxLines = 48;

struct Glyph {
  cv::Rect box;
  int level = 0;  // Of its brightest pixel.
};

using Chain = std::vector<Glyph>;

// Maps in which text is bright. Coloured text is in both: the first is sharper after compression,
// and in the second the tissue behind it is black.
std::vector<cv::Mat1b> Layers(const cv::Mat& screen) {
  if (screen.channels() == 1) return {screen};
  std::vector<cv::Mat> colours;
  cv::split(screen, colours);
  const cv::Mat1b most = cv::max(cv::max(colours[0], colours[1]), colours[2]);
  const cv::Mat1b colourful = most - cv::min(cv::min(colours[0], colours[1]), colours[2]);
  if (cv::norm(colourful, cv::NORM_INF) < kMinBrightness) return {most};
  return {most, colourful};
}

// Thin strokes that stand far above their surroundings, out to half of their height.
cv::Mat1b FindInk(const cv::Mat1b& bright) {
  const int wider_than_strokes = 2 * std::max(4, bright.cols / 200) + 1;
  cv::Mat strokes;
  cv::morphologyEx(bright, strokes, cv::MORPH_TOPHAT,
                   cv::Mat::ones(wider_than_strokes, wider_than_strokes, CV_8U));
  cv::Mat contrast;
  cv::dilate(strokes, contrast, cv::Mat::ones(5, 5, CV_8U));
  cv::Mat peak;
  cv::dilate(bright, peak, cv::Mat::ones(5, 5, CV_8U));
  return (strokes > contrast / 2) & (contrast >= kMinContrast) & (peak >= kMinBrightness);
}

// From left to right.
std::vector<Glyph> FindGlyphs(const cv::Mat1b& bright, const cv::Mat1b& ink) {
  cv::Mat parts;
  cv::Mat1i stats;
  cv::Mat centres;
  const int count = cv::connectedComponentsWithStats(ink, parts, stats, centres);
  std::vector<Glyph> glyphs;
  for (int i = 1; i < count && glyphs.size() < kMaxGlyphs; ++i) {
    const cv::Rect box(stats(i, 0), stats(i, 1), stats(i, 2), stats(i, 3));
    if (box.height < kMinHeight || box.height > kMaxHeight || box.width > 7 * box.height) continue;
    glyphs.push_back({box, cvRound(cv::norm(bright(box), cv::NORM_INF, parts(box) == i))});
  }
  std::ranges::sort(glyphs, {}, [](const Glyph& glyph) { return glyph.box.x; });
  return glyphs;
}

// How far `next` lies from where it would follow `last` in a line. Nothing if it cannot.
std::optional<double> Misfit(const Glyph& last, const Glyph& next) {
  const double height = std::max(last.box.height, next.box.height);
  const int gap = next.box.x - last.box.br().x;
  const int step = std::abs(next.box.br().y - last.box.br().y);
  const int shared = std::min(last.box.br().y, next.box.br().y) - std::max(last.box.y, next.box.y);
  if (gap > kMaxGap * height || step > 0.35 * height || shared < 0.45 * height ||
      std::abs(last.level - next.level) > 0.3 * std::max(last.level, next.level)) {
    return std::nullopt;
  }
  return gap + 4 * step;
}

std::vector<Chain> ChainGlyphs(const std::vector<Glyph>& glyphs) {
  std::vector<Chain> chains;
  for (const Glyph& glyph : glyphs) {
    const auto misfit = [&](const Chain& chain) {
      double least = INFINITY;
      // The very last may be a comma, or a speck of tissue.
      for (const Glyph& last : chain | std::views::reverse | std::views::take(2)) {
        least = std::min(least, Misfit(last, glyph).value_or(INFINITY));
      }
      return least;
    };
    const auto best = std::ranges::min_element(chains, {}, misfit);
    (best == chains.end() || std::isinf(misfit(*best)) ? chains.emplace_back() : *best)
        .push_back(glyph);
  }
  return chains;
}

int Median(const Chain& chain, auto measure, double share = 0.5) {
  auto values = chain | std::views::transform(measure) | std::ranges::to<std::vector<int>>();
  std::ranges::sort(values);
  return values[static_cast<size_t>(share * static_cast<double>(values.size()))];
}

int HeightOf(const Chain& chain) {
  return Median(chain, [](const Glyph& glyph) { return glyph.box.height; }, 0.75);
}

// Letters are upright, and stand on one line. Speckle lies flat, and anywhere.
int CountLetters(const Chain& chain) {
  int letters = 0;
  for (const auto& [one, next] : std::views::pairwise(chain)) {
    const bool level = std::abs(one.box.br().y - next.box.br().y) <= 1;
    const bool upright = 2 * std::min(one.box.width, next.box.width) <= 3 * one.box.height;
    if (level && upright && next.box.x - one.box.br().x < one.box.height) ++letters;
  }
  return 3 * letters >= std::ssize(chain) - 1 ? letters : 0;
}

TextLine Lift(const cv::Mat1b& bright, const cv::Mat1b& ink, const Chain& chain) {
  const int height = HeightOf(chain);
  cv::Rect box;
  for (const Glyph& glyph : chain) box |= glyph.box;
  const cv::Rect window = (box - cv::Point(1, 1) + cv::Size(2, 2)) & cv::Rect({}, bright.size());
  cv::Mat near;
  cv::dilate(ink(window), near, {}, {-1, -1}, 1, cv::BORDER_CONSTANT | cv::BORDER_ISOLATED);
  // Over tissue, only what is nearly as bright as the text is text.
  cv::Scalar ground;
  cv::Scalar grain;
  cv::meanStdDev(bright(window), ground, grain, ~near);
  const int level = Median(chain, &Glyph::level);
  const double floor = std::min(ground[0] + 2 * grain[0], 0.75 * level);
  cv::Mat1b picture;
  bright(window).convertTo(picture, CV_8U, 255 / (level - floor), -255 * floor / (level - floor));
  return {box, ~picture, height};
}

}  // namespace

cv::Mat1b TextLine::Enlarged(double wanted_height) const {
  const double scale = wanted_height / letter_height;
  cv::Mat1b enlarged;
  cv::resize(picture, enlarged, {}, scale, scale, scale > 1 ? cv::INTER_CUBIC : cv::INTER_AREA);
  cv::copyMakeBorder(enlarged, enlarged, 6, 6, 6, 6, cv::BORDER_CONSTANT, 255);
  return enlarged;
}

std::vector<TextLine> FindTextLines(const cv::Mat& screen) {
  const cv::Mat small = Resample(screen, ShrinkToFit(screen.size(), kMaxSide));
  const double scale = 1.0 * screen.cols / small.cols;
  std::vector<TextLine> lines;
  for (const cv::Mat1b& bright : Layers(small)) {
    const cv::Mat1b ink = FindInk(bright);
    std::vector<Chain> chains = ChainGlyphs(FindGlyphs(bright, ink));
    std::erase_if(chains, [](const Chain& chain) { return CountLetters(chain) == 0; });
    std::ranges::stable_sort(chains, std::greater(), CountLetters);
    for (const Chain& chain : chains | std::views::take(kMaxLines)) {
      TextLine& line = lines.emplace_back(Lift(bright, ink, chain));
      line.box = {line.box.tl() * scale, line.box.br() * scale};
    }
  }
  return lines;
}

}  // namespace sonofold::labels
