#include "common/imaging/phantom.h"

#include <cmath>
#include <opencv2/imgproc.hpp>
#include <vector>

#include "common/base/random.h"

namespace sonofold {
namespace {

// Gaussian noise with a deviation of 1, smooth over `grain` pixels.
cv::Mat Noise(cv::Size size, cv::Size2d grain, Random& random) {
  cv::Mat coarse(cvCeil(size.height / grain.height), cvCeil(size.width / grain.width), CV_32F);
  cv::RNG(random.engine()()).fill(coarse, cv::RNG::NORMAL, 0, 1);
  cv::Mat noise;
  cv::resize(coarse, noise, size, 0, 0, cv::INTER_CUBIC);
  return noise;
}

cv::Mat DrawMass(const PhantomOptions& options, Random& random) {
  const cv::Size2d size = options.size;
  const cv::Point2d centre{size.width * random.Uniform(0.35, 0.65),
                           size.height * random.Uniform(0.33, 0.45)};
  const double half_width = size.width * random.Uniform(0.11, 0.16);
  const double half_height = half_width * (options.irregular ? 0.85 : 0.55);
  const double phase = random.Uniform(0, 2 * CV_PI);
  std::vector<cv::Point> boundary;
  for (int degrees = 0; degrees < 360; degrees += 2) {
    const double angle = degrees * CV_PI / 180;
    const double reach = 1 + (options.irregular ? 0.2 * std::sin(7 * angle + phase) : 0);
    boundary.emplace_back(
        centre + reach * cv::Point2d(half_width * std::cos(angle), half_height * std::sin(angle)));
  }
  cv::Mat mask = cv::Mat::zeros(options.size, CV_8U);
  cv::fillPoly(mask, std::vector{boundary}, 255);
  return mask;
}

// Echo strength in decibels at a depth from 0 to 1: skin, fat, gland, muscle, then the chest wall.
double Layer(double depth) {
  if (depth < 0.05) return -6;
  if (depth < 0.18) return -18;
  if (depth < 0.62) return -10;
  if (depth < 0.80) return -18;
  return -12 - 90 * (depth - 0.80);
}

cv::Mat Echogenicity(const cv::Mat& mass, bool casts_shadow, Random& random) {
  const cv::Size size = mass.size();
  const cv::Mat_<float> undulation = Noise(size, {size.width / 4.0, size.height / 3.0}, random);
  const cv::Mat_<float> fibres = Noise(size, {size.width / 12.0, size.height / 70.0}, random);
  cv::Mat_<float> decibels(size);
  std::vector<double> mass_above(size.width);
  for (int y = 0; y < size.height; ++y) {
    const double depth = 1.0 * y / size.height;
    for (int x = 0; x < size.width; ++x) {
      const bool inside = mass.at<uint8_t>(y, x) != 0;
      if (inside) mass_above[x] += 1.0 / size.height;
      const double tissue = Layer(depth * (1 + 0.06 * undulation(y, x))) + 2.5 * fibres(y, x) +
                            (casts_shadow ? -30 : 18) * mass_above[x];
      decibels(y, x) = static_cast<float>(inside ? -31 : tissue);
    }
  }
  cv::GaussianBlur(decibels, decibels, {}, size.width / 300.0);
  return decibels;
}

}  // namespace

Phantom DrawPhantom(const PhantomOptions& options) {
  Random random(options.seed, "phantom");
  const cv::Mat mask = DrawMass(options, random);

  // Speckle is the magnitude of a random complex field, longer across the beam than along it.
  const cv::Size2d grain(options.size.width / 130.0, options.size.height / 230.0);
  const cv::Mat real = Noise(options.size, grain, random);
  cv::Mat speckle;
  cv::magnitude(real, Noise(options.size, grain, random), speckle);
  cv::log(speckle + 0.3, speckle);

  constexpr double kDynamicRange = 42;
  cv::Mat image = Echogenicity(mask, options.irregular, random) + 5 * speckle;
  image.convertTo(image, CV_8U, 210 / kDynamicRange, 210);
  cv::putText(image, "SYNTHETIC PHANTOM", {8, image.rows - 32}, cv::FONT_HERSHEY_SIMPLEX,
              image.cols / 1100.0, 230, 1, cv::LINE_AA);
  return {image, mask};
}

}  // namespace sonofold
