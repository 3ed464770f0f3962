#include "tools/commands/train/augment.h"

#include <algorithm>
#include <cmath>
#include <opencv2/geometry.hpp>
#include <opencv2/imgproc.hpp>

#include "common/imaging/network_input.h"
#include "tools/commands/train/framing.h"

namespace sonofold {
namespace {

double Ratio(double most, Random& random) { return random.LogUniform(1 / (1 + most), 1 + most); }

// Where each pixel of `size` comes from under `warp`, if tissue also shifts smoothly by about
// `bend` pixels, as under a probe that presses unevenly.
cv::Mat Origins(cv::Size size, cv::Matx23d warp, double bend, Random& random) {
  cv::Mat_<cv::Vec2f> origins(5, 5);
  cv::RNG(random.engine()()).fill(origins, cv::RNG::NORMAL, 0, bend);
  cv::resize(origins, origins, {20, 20}, 0, 0, cv::INTER_CUBIC);
  cv::resize(origins, origins, size);
  cv::Matx23f back;
  cv::invertAffineTransform(cv::Matx23f(warp), back);
  for (int y = 0; y < size.height; ++y) {
    const cv::Vec2f first = back * cv::Vec3f(cv::Vec3i(0, y, 1));
    auto* row = origins.ptr<cv::Point2f>(y);
    for (int x = 0; x < size.width; ++x) {
      row[x].x += first[0] + back(0, 0) * static_cast<float>(x);
      row[x].y += first[1] + back(1, 0) * static_cast<float>(x);
    }
  }
  return origins;
}

MaskedScan Move(const MaskedScan& scan, const model::v1::Augmentation& how, Random& random) {
  const cv::Size size = scan.grey.size();
  const double zoom = random.LogUniform(1 - how.zoom_out(), 1 + how.zoom_in());
  const double stretch = std::sqrt(Ratio(how.stretch(), random));
  const double zoom_x = zoom * stretch;
  const double zoom_y = zoom / stretch;
  const double mirror = random.Chance(0.5) ? -1 : 1;
  const double angle = random.Uniform(-1, 1) * how.rotation() * CV_PI / 180;
  const cv::Matx22d linear =
      cv::Matx22d(std::cos(angle), -std::sin(angle), std::sin(angle), std::cos(angle)) *
      cv::Matx22d(mirror * zoom_x, 0, 0, zoom_y);

  // It slides sideways as far as the zoom leaves room. The skin stays near the top.
  const cv::Vec2d centre((size.width - 1) / 2.0, (size.height - 1) / 2.0);
  const cv::Vec2d slide(random.Uniform(-1, 1) * (1 - zoom_x) * centre[0],
                        random.Uniform(0.4, 1) * (zoom_y - 1) * centre[1]);
  const cv::Vec2d shift = centre + slide - linear * centre;
  cv::Matx23d warp(linear(0, 0), linear(0, 1), shift[0], linear(1, 0), linear(1, 1), shift[1]);

  // Beside a shrunken scan goes mirrored tissue, as in a wide frame; below it, darkness.
  const int margin = cvCeil(size.width * std::max(0.0, 1 / zoom_x - 1) + size.height * 0.1);
  warp(0, 2) -= linear(0, 0) * margin;
  warp(1, 2) -= linear(1, 0) * margin;
  const cv::Mat origins =
      Origins(size, warp, random.Uniform(0, 2) * how.bend() * size.height, random);
  const auto moved = [&](const cv::Mat& image, int interpolation) {
    cv::Mat wide;
    cv::copyMakeBorder(image, wide, 0, 0, margin, margin, cv::BORDER_REFLECT);
    cv::Mat result;
    cv::remap(wide, result, origins, {}, interpolation);
    return result;
  };
  return {moved(scan.grey, cv::INTER_LINEAR), moved(scan.mask, cv::INTER_NEAREST) > 127};
}

void BendGreyCurve(cv::Mat& grey, double gamma) {
  cv::Mat_<uint8_t> curve(1, 256);
  for (int i = 0; i < 256; ++i) curve(i) = cvRound(255 * std::pow(i / 255.0, gamma));
  cv::LUT(grey, curve, grey);
}

void FadeWithDepth(cv::Mat& grey, Random& random) {
  const double loss = random.Uniform(-0.5, 1.5);
  for (int y = 0; y < grey.rows; ++y) grey.row(y) *= std::exp(-loss * y / grey.rows);
}

void ChangeFocus(cv::Mat& grey, Random& random) {
  cv::Mat blurred;
  cv::GaussianBlur(grey, blurred, {7, 7}, random.Uniform(0.8, 2));
  const double sharpness = random.Uniform(0, 2);  // 1 is as it was.
  cv::addWeighted(grey, sharpness, blurred, 1 - sharpness, 0, grey);
}

void AddSpeckle(cv::Mat& grey, Random& random) {
  const double grain = random.Uniform(1, 2);  // In depth. Speckle is wider than it is deep.
  cv::Mat gain(cvCeil(grey.rows / grain), cvCeil(grey.cols / grain / random.Uniform(1.5, 3)),
               CV_32F);
  cv::RNG(random.engine()()).fill(gain, cv::RNG::NORMAL, 1, random.Uniform(0.05, 0.2));
  cv::resize(gain, gain, grey.size());
  cv::multiply(grey, gain, grey, 1, CV_8U);
}

// Smooth noise of `size`, which changes about `cells` times across it.
cv::Mat1f Field(int cells, cv::Size size, double deviation, Random& random) {
  cv::Mat1f field(cells, cells);
  cv::RNG(random.engine()()).fill(field, cv::RNG::NORMAL, 0, deviation);
  cv::resize(field, field, size);
  return field;
}

// `log_gain` may be of any size.
void Amplify(cv::Mat& grey, cv::Mat1f log_gain) {
  cv::exp(log_gain, log_gain);
  cv::resize(log_gain, log_gain, grey.size());
  cv::multiply(grey, log_gain, grey, 1, CV_8U);
}

void ChangeGain(cv::Mat& grey, Random& random) {
  const double level = random.Normal(0.2);
  Amplify(grey, Field(4, {16, 16}, random.Uniform(0, 0.25), random) + level);
  if (random.Chance(0.5)) grey -= cv::Scalar(random.Uniform(-12, 25));
}

void CastShadow(cv::Mat& grey, Random& random) {
  const double middle = random.Uniform(0, 1);
  const double reach = random.Uniform(0.03, 0.16);
  const double start = random.Uniform(-0.2, 0.7);
  const double loss = random.Uniform(0.4, 2);
  cv::Mat1f log_gain(32, 64);
  for (int row = 0; row < log_gain.rows; ++row) {
    const double depth = std::clamp(6 * (1.0 * row / log_gain.rows - start), 0.0, 1.0);
    for (int column = 0; column < log_gain.cols; ++column) {
      const double off = (1.0 * column / log_gain.cols - middle) / reach;
      log_gain(row, column) = static_cast<float>(-loss * depth * std::exp(-off * off * off * off));
    }
  }
  Amplify(grey, log_gain);
}

// Marks are much brighter than their surroundings and, unlike bright tissue, narrow.
cv::Mat WithoutMarks(const cv::Mat& grey) {
  cv::Mat around;
  cv::resize(grey, around, {(grey.cols + 1) / 2, (grey.rows + 1) / 2});
  cv::medianBlur(around, around, 5);
  cv::resize(around, around, grey.size());
  const cv::Mat above = grey - around;
  cv::Mat narrow;
  cv::morphologyEx(grey, narrow, cv::MORPH_TOPHAT, cv::Mat::ones(1, 7, CV_8U));
  cv::Mat marks;
  cv::dilate((above > 55) & (narrow > 50), marks, cv::Mat::ones(9, 13, CV_8U));
  cv::dilate(marks & (above > 25), marks, {});
  cv::Mat result = grey.clone();
  around.copyTo(result, marks);
  return result;
}

void PaintCalipers(cv::Mat& grey, Random& random) {
  const int size = random.Between(7, 15);
  const int thickness = random.Between(1, 2);
  const int brightness = random.Between(180, 255);
  for (int pairs = random.Between(1, 3); pairs > 0; --pairs) {
    const int marker = random.Chance(0.7) ? cv::MARKER_CROSS : cv::MARKER_TILTED_CROSS;
    const cv::Point middle{random.Between(0, grey.cols), random.Between(0, grey.rows * 2 / 3)};
    const cv::Point reach{random.Between(-grey.cols / 5, grey.cols / 5),
                          random.Between(-grey.rows / 8, grey.rows / 8)};
    cv::drawMarker(grey, middle - reach, brightness, marker, size, thickness);
    cv::drawMarker(grey, middle + reach, brightness, marker, size, thickness);
  }
}

}  // namespace

MaskedScan Augment(const MaskedScan& scan, const model::v1::Augmentation& how, Random& random) {
  MaskedScan result = scan;
  if (random.Chance(how.erase_chance())) result.grey = WithoutMarks(scan.grey);
  if (random.Chance(how.clear_chance())) result = WithoutLesions(result);
  if (random.Chance(how.widen_chance())) result = Widen(result, random);
  result = Move(result, how, random);  // From here on the pixels are our own.
  if (random.Chance(how.speckle_chance())) AddSpeckle(result.grey, random);
  if (random.Chance(how.shadow_chance())) CastShadow(result.grey, random);
  if (random.Chance(how.gain_chance())) ChangeGain(result.grey, random);
  BendGreyCurve(result.grey, Ratio(how.gamma(), random));
  if (random.Chance(how.fade_chance())) FadeWithDepth(result.grey, random);
  if (random.Chance(how.focus_chance())) ChangeFocus(result.grey, random);
  if (random.Chance(how.caliper_chance())) PaintCalipers(result.grey, random);
  if (random.Chance(how.fan_chance())) CutToFan(result, random);
  return result;
}

cv::Mat Misdraw(const Region& lesion, cv::Size size, Random& random) {
  const cv::Point margin =
      cv::Point(1, 1) * (1 + std::max(lesion.box.width, lesion.box.height) / 5);
  const cv::Rect window(lesion.box.tl() - margin, lesion.box.br() + margin);
  // A network misses fine detail, and its edge wanders where the blurred mask is undecided.
  cv::Mat1f soft;
  Resample(PaintWithin(lesion, window), {24, 24}).convertTo(soft, CV_32F, 1.0 / 255);
  cv::blur(soft, soft, {3, 3});
  soft += 4 * soft.mul(1 - soft).mul(Field(7, soft.size(), random.Uniform(0, 0.3), random));
  cv::resize(soft, soft, window.size());
  const cv::Mat drawn = soft > std::clamp(0.5 + random.Normal(0.08), 0.2, 0.8);
  const cv::Rect seen = window & cv::Rect({}, size);
  cv::Mat mask = cv::Mat::zeros(size, CV_8U);
  drawn(seen - window.tl()).copyTo(mask(seen));
  return mask;
}

}  // namespace sonofold
