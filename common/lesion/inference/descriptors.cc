#include "common/lesion/inference/descriptors.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <opencv2/geometry.hpp>
#include <opencv2/imgproc.hpp>

#include "common/imaging/network_input.h"

namespace sonofold {
namespace {

// Traits are measured with the lesion scaled to this, so they do not depend on the pixels' size.
constexpr double kLesionSide = 64;
constexpr double kDimmest = 8;  // Added to grey levels, to keep the ratios of dark ones steady.

// The lesion with half its size again all round and its whole depth below, in square pixels.
struct Patch {
  cv::Mat grey;
  cv::Mat mask;
};

Patch CutOut(const cv::Mat& grey, const ScanArea& area, const Region& lesion) {
  const cv::Rect box = lesion.box & area.box;
  const cv::Rect window = area.box & cv::Rect(box.x - box.width / 2, box.y - box.height / 2,
                                              2 * box.width, 5 * box.height / 2);
  const double scale = kLesionSide / std::max(1.0 * box.width, box.height * area.pixel_aspect);
  const cv::Size size(cvCeil(window.width * scale),
                      cvCeil(window.height * area.pixel_aspect * scale));
  return {Resample(grey(window), size), Resample(PaintWithin(lesion, window), size) > 0};
}

double Level(const cv::Mat& grey, const cv::Mat& where) {
  return std::log(cv::mean(grey, where)[0] + kDimmest);
}

// The band from `inner` to `outer` pixels outside the edge; inside it is negative.
cv::Mat Band(const cv::Mat& mask, int inner, int outer) {
  const auto grown = [&](int by) {
    cv::Mat result;
    cv::morphologyEx(mask, result, by < 0 ? cv::MORPH_ERODE : cv::MORPH_DILATE,
                     cv::getStructuringElement(
                         cv::MORPH_ELLIPSE, cv::Size(2 * std::abs(by) + 1, 2 * std::abs(by) + 1)));
    return result;
  };
  return grown(outer) & ~grown(inner);
}

// How much brighter the tissue behind the lesion is than that beside it at the same depth, and than
// that in front.
std::pair<double, double> Posterior(const Patch& patch) {
  const cv::Rect box = cv::boundingRect(patch.mask);
  if (box.empty() || box.br().y == patch.grey.rows) return {0, 0};
  const cv::Mat below = patch.grey.rowRange(box.br().y, patch.grey.rows);
  cv::Mat behind = cv::Mat::zeros(below.size(), CV_8U);
  behind.colRange(box.x + box.width / 6, box.br().x - box.width / 6) = 255;
  cv::Mat beside = cv::Mat::ones(below.size(), CV_8U);
  beside.colRange(box.x, box.br().x) = 0;
  const double level = Level(below, behind);
  return {cv::hasNonZero(beside) ? level - Level(below, beside) : 0,
          level - Level(patch.grey.rowRange(0, box.y + 1), {})};
}

}  // namespace

Traits MeasureTraits(const cv::Mat& grey, const ScanArea& area, const Region& lesion) {
  Contour hull;
  cv::convexHull(lesion.contour, hull);
  const double solidity = (cv::contourArea(lesion.contour) + 1) / (cv::contourArea(hull) + 1);
  const cv::Moments moments = cv::moments(lesion.pixels, /*binaryImage=*/true);
  const double ellipse =
      4 * CV_PI *
      std::sqrt(std::max(0.0, moments.nu20 * moments.nu02 - moments.nu11 * moments.nu11));

  const Patch patch = CutOut(grey, area, lesion);
  const cv::Mat rim = Band(patch.mask, -4, 0);
  const cv::Mat core = patch.mask & ~rim;
  cv::Mat smooth;
  cv::GaussianBlur(patch.grey, smooth, {}, 1.5);
  cv::Scalar mean;
  cv::Scalar spread;
  cv::meanStdDev(smooth, mean, spread, core);
  cv::Mat slope;
  cv::morphologyEx(patch.grey, slope, cv::MORPH_GRADIENT, cv::Mat::ones(3, 3, CV_8U));
  const double inside = Level(patch.grey, patch.mask);
  const auto [against_sides, against_front] = Posterior(patch);
  return {std::log(1.005 - solidity),
          std::log(std::abs(ellipse - 1) + 0.005),
          std::log(lesion.box.height * area.pixel_aspect / lesion.box.width),
          std::log(1.0 * lesion.box.height / area.box.height),
          Level(patch.grey, Band(patch.mask, 0, 3)) - Level(patch.grey, rim),
          Level(slope, Band(patch.mask, -2, 2)) - Level(slope, Band(patch.mask, 4, 10)),
          inside,
          inside - Level(patch.grey, Band(patch.mask, 2, 16)),
          std::log(spread[0] + 1),
          std::log((spread[0] + 1) / (mean[0] + kDimmest)),
          against_sides,
          against_front};
}

const std::string& ChooseTerm(const model::v1::DescriptorModel& model, const Traits& traits) {
  return std::ranges::max_element(model.terms(), {},
                                  [&](const model::v1::DescriptorTerm& term) {
                                    return std::inner_product(traits.begin(), traits.end(),
                                                              term.weights().begin(),
                                                              term.weights(kTraitCount));
                                  })
      ->term();
}

v1::Descriptors DescribeLesion(const cv::Mat& grey, const ScanArea& area, const Region& lesion,
                               const model::v1::Manifest& manifest) {
  v1::Descriptors descriptors;
  descriptors.set_orientation(
      lesion.box.width > lesion.box.height * area.pixel_aspect ? "parallel" : "not parallel");
  if (manifest.descriptors().empty()) return descriptors;
  const Traits traits = MeasureTraits(grey, area, lesion);
  for (const model::v1::DescriptorModel& model : manifest.descriptors()) {
    if (const auto* field = v1::Descriptors::descriptor()->FindFieldByName(model.name())) {
      v1::Descriptors::GetReflection()->SetString(&descriptors, field, ChooseTerm(model, traits));
    }
  }
  return descriptors;
}

}  // namespace sonofold
