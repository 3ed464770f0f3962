#include "common/lesion/geometry/level_set.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <opencv2/geometry.hpp>
#include <opencv2/imgproc.hpp>

#include "common/imaging/network_input.h"
#include "common/lesion/geometry/region.h"
#include "common/lesion/geometry/vote.h"

namespace sonofold {
namespace {

using Field = cv::Mat_<float>;

constexpr float kLambda = 0.5F;   // Of the length term.
constexpr float kAlpha = -0.75F;  // Of the area term; below 0, the outline grows.
constexpr float kEpsilon = 0.5F;  // The width of the delta.
constexpr float kMuTimesStep = 0.2F;
constexpr float kPlateau = 2;  // The level set starts at minus this inside, and plus this outside.
constexpr float kPi = std::numbers::pi_v<float>;

// Central differences, with Neumann borders.
Field Derivative(const Field& field, int x, int y) {
  Field result;
  cv::Sobel(field, result, CV_32F, x, y, 1, 0.5, 0, cv::BORDER_REFLECT_101 | cv::BORDER_ISOLATED);
  return result;
}

Field Divergence(const Field& x, const Field& y) {
  return Derivative(x, 1, 0) + Derivative(y, 0, 1);
}

Field EdgeIndicator(const cv::Mat& grey, double sigma) {
  Field smooth = grey;
  cv::GaussianBlur(smooth, smooth, {}, sigma);
  const Field x = Derivative(smooth, 1, 0);
  const Field y = Derivative(smooth, 0, 1);
  return 1 / (1 + x.mul(x) + y.mul(y));
}

// d(s) = p'(s) / s, for the double well.
float Diffusion(float slope) {
  if (slope < 1e-6F) return 1;
  return (slope <= 1 ? std::sin(2 * kPi * slope) / (2 * kPi) : slope - 1) / slope;
}

float Delta(float level) {
  return std::abs(level) > kEpsilon ? 0 : (1 + std::cos(kPi * level / kEpsilon)) / (2 * kEpsilon);
}

void Step(Field phi, const Field& edges, float time_step) {
  const Field x = Derivative(phi, 1, 0);
  const Field y = Derivative(phi, 0, 1);
  Field slope;
  cv::magnitude(x, y, slope);
  // div(d grad) as div((d - 1) grad) plus the Laplacian, whose compact stencil keeps it smooth.
  Field excess(phi.size());
  std::transform(slope.begin(), slope.end(), excess.begin(),
                 [](float s) { return Diffusion(s) - 1; });
  Field laplacian;
  cv::Laplacian(phi, laplacian, CV_32F, 1, 1, 0, cv::BORDER_REFLECT_101 | cv::BORDER_ISOLATED);
  const Field pull = edges / (slope + 1e-10F);
  Field delta(phi.size());
  std::transform(phi.begin(), phi.end(), delta.begin(), Delta);

  phi += kMuTimesStep * (Divergence(excess.mul(x), excess.mul(y)) + laplacian) +
         time_step * delta.mul(kLambda * Divergence(pull.mul(x), pull.mul(y)) + kAlpha * edges);
}

}  // namespace

Transform LevelSetView(const ScanArea& area) { return FitToSquare(area, kLevelSetSide, 1); }

cv::Mat EvolveLevelSet(const cv::Mat& grey, const cv::Mat& seed, const LevelSetOptions& options) {
  const Field edges = EdgeIndicator(grey, options.sigma);
  Field phi(grey.size(), kPlateau);
  phi.setTo(-kPlateau, seed);
  for (int i = 0; i < options.iterations; ++i) {
    // Far from the outline the level set is flat, and stays so.
    constexpr int kBand = 8;
    const cv::Rect inside = cv::boundingRect(phi < 0);
    if (inside.empty()) break;
    const cv::Rect near = (inside - cv::Point(kBand, kBand) + cv::Size(2 * kBand, 2 * kBand)) &
                          cv::Rect({}, phi.size());
    Step(phi(near), edges(near), static_cast<float>(options.time_step));
  }
  return phi < 0;
}

std::vector<Region> GrowLevelSet(const cv::Mat& grey, const ScanArea& area,
                                 const std::variant<cv::Mat, SourcePoint>& seed, double min_share) {
  constexpr int kPointSeedRadius = 6;  // At the level set's size. A much smaller disc collapses.
  const Transform view{area.box, {{}, LevelSetView(area).network.size()}};
  cv::Mat start = cv::Mat::zeros(view.network.size(), CV_8U);
  if (const auto* mask = std::get_if<cv::Mat>(&seed)) {
    start = Resample((*mask)(area.box), start.size()) > 127;
  } else {
    const NetworkPoint point = view.ToNetwork(std::get<SourcePoint>(seed));
    cv::circle(start, {cvRound(point.x), cvRound(point.y)}, kPointSeedRadius, 255, cv::FILLED);
  }
  const cv::Mat grown = EvolveLevelSet(Resample(grey(area.box), start.size()), start);
  return RegionsIn(Resample(grown, area.box.size()) > 127, area, min_share);
}

cv::Mat PublishedSeed(const cv::Mat& truth, const ScanArea& area) {
  const Transform view = LevelSetView(area);
  const cv::Mat reduced = Resample(truth(area.box), view.network.size()) > 127;
  cv::Mat eroded = cv::Mat::zeros(reduced.size(), CV_8U);
  for (const Region& lesion : FindRegions(reduced)) {
    const cv::Mat depth = Depth(lesion);
    const double erosion =
        std::min(lesion.area < 500 ? 4.0 : 8.0, cv::norm(depth, cv::NORM_INF) - 2);
    eroded(lesion.box).setTo(255, depth > std::max(erosion, 0.0));
  }
  cv::Mat seed = cv::Mat::zeros(truth.size(), CV_8U);
  cv::Mat(Resample(eroded, area.box.size()) > 127).copyTo(seed(area.box));
  return seed;
}

}  // namespace sonofold
