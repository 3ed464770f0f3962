#include <opencv2/geometry.hpp>
#include <opencv2/imgproc.hpp>

#include "common/base/random.h"
#include "common/imaging/codec.h"
#include "common/imaging/colour.h"
#include "common/imaging/network_input.h"
#include "common/imaging/phantom.h"
#include "common/imaging/scan_area.h"
#include "common/imaging/scope.h"
#include "common/lesion/drawing/text.h"
#include "common/lesion/geometry/region.h"
#include "common/lesion/geometry/vote.h"
#include "common/lesion/inference/crop.h"
#include "tests/util/testing.h"

namespace sonofold {
namespace {

auto IsRefusedAs(const char* words) {
  return testing::Optional(testing::Field(&NotBMode::reason, HasSubstr(words)));
}

auto IsJust(cv::Rect box) { return ElementsAre(testing::Field(&ScanArea::box, box)); }

cv::Rect RandomScanArea(Random& random) {
  return {random.Between(0, 99), random.Between(0, 99), random.Between(200, 900),
          random.Between(200, 900)};
}

cv::Point2d CentreOf(const cv::Mat& mask) {
  const cv::Moments moments = cv::moments(mask);
  return {moments.m10 / moments.m00, moments.m01 / moments.m00};
}

cv::Mat Tinted(const cv::Mat& grey, const cv::Scalar& tint) {
  cv::Mat colour;
  cv::cvtColor(grey, colour, cv::COLOR_GRAY2BGR);
  cv::multiply(colour, tint, colour);
  return colour;
}

TEST(Transform, TheScansCornersMeetTheNetworks) {
  Random random(1);
  for (int trial = 0; trial < 1000; ++trial) {
    const Transform transform = FitToSquare({RandomScanArea(random)}, 160, random.Uniform(1, 2));
    for (const auto& [from, to] : {std::pair(transform.source.tl(), transform.network.tl()),
                                   {transform.source.br(), transform.network.br()}}) {
      const NetworkPoint mapped = transform.ToNetwork({from.x - 0.5, from.y - 0.5});
      ASSERT_NEAR(mapped.x, to.x - 0.5, 1e-9);
      ASSERT_NEAR(mapped.y, to.y - 0.5, 1e-9);
    }
  }
}

TEST(Transform, AMaskComesBackFromTheNetworkInItsPlace) {
  Random random(2);
  for (int trial = 0; trial < 60; ++trial) {
    const cv::Rect area = RandomScanArea(random);
    const Transform transform = FitToSquare({area}, 160, random.Uniform(1, 2));
    cv::Mat mask = cv::Mat::zeros(area.br().y + 7, area.br().x + 7, CV_8U);
    const cv::Point centre = area.tl() + cv::Point{random.Between(90, area.width - 90),
                                                   random.Between(90, area.height - 90)};
    cv::ellipse(mask, centre, {80, 60}, random.Uniform(0, 180), 0, 360, 255, cv::FILLED);

    const cv::Mat seen = MakeNetworkMask(mask, transform, 160);
    const NetworkPoint expected = transform.ToNetwork({CentreOf(mask).x, CentreOf(mask).y});
    ASSERT_LT(cv::norm(CentreOf(seen) - cv::Point2d(expected.x, expected.y)), 0.05);

    const cv::Mat marked = seen > 127;
    cv::Mat back = cv::Mat::zeros(mask.size(), CV_8U);
    Elect(Tally({&marked, 1}, transform).VoteMap(), 0.5, 1).copyTo(back(area));
    ASSERT_GT(Dice(back, mask), 0.975);
    ASSERT_LT(cv::norm(CentreOf(back) - CentreOf(mask)), 1);
  }
}

TEST(FitToSquare, StretchesTheShortSideOnlySoFar) {
  EXPECT_EQ(FitToSquare({{0, 0, 400, 200}}, 160, 1).network, cv::Rect(0, 40, 160, 80));
  EXPECT_EQ(FitToSquare({{0, 0, 400, 200}}, 160, 1.5).network, cv::Rect(0, 20, 160, 120));
  EXPECT_EQ(FitToSquare({{0, 0, 300, 400}}, 160, 1.5).network, cv::Rect(0, 0, 160, 160));
  EXPECT_EQ(FitToSquare({{0, 0, 1, 8192}}, 160, 1).network, cv::Rect(79, 0, 1, 160));
  EXPECT_EQ(FitToSquare({{0, 0, 400, 100}, /*pixel_aspect=*/2}, 160, 1).network,
            cv::Rect(0, 40, 160, 80));
}

TEST(NetworkInput, IsStandardScoresWithZeroPadding) {
  const cv::Mat grey = DrawPhantom({.size = {400, 200}}).image;
  const Transform transform = FitToSquare({{{}, grey.size()}}, 160, 1);
  const cv::Mat input = MakeNetworkInput(grey, transform, 160);
  cv::Scalar mean;
  cv::Scalar deviation;
  cv::meanStdDev(input(transform.network), mean, deviation);
  EXPECT_NEAR(mean[0], 128, 0.5);
  EXPECT_NEAR(deviation[0], 32, 0.5);
  EXPECT_EQ(cv::countNonZero(input.rowRange(0, 40) != 128), 0);
}

TEST(Resample, MovesNothingInALargeImageByHalfANewPixel) {
  for (const cv::Size size : {cv::Size(2048, 2048), {2531, 1903}, {8191, 999}, {4095, 4095}}) {
    cv::Mat image = cv::Mat::zeros(size, CV_8U);
    const cv::Rect square(size.width - 200, size.height - 200, 151, 151);
    image(square) = 255;
    const cv::Moments seen = cv::moments(Resample(image, {224, 224}));
    EXPECT_NEAR(seen.m10 / seen.m00 + 0.5, (square.x + 75.5) * 224 / size.width, 0.5) << size;
    EXPECT_NEAR(seen.m01 / seen.m00 + 0.5, (square.y + 75.5) * 224 / size.height, 0.5) << size;
    EXPECT_NEAR(seen.m00 / 255 / (224 * 224) * size.area() / square.area(), 1, 0.01) << size;
  }
}

TEST(EncodePng, LosesNothingOfNoiseOrOfAPartOfAnImage) {
  for (const int type : {CV_8UC1, CV_8UC3}) {
    cv::Mat noise(700, 901, type);
    cv::RNG(1).fill(noise, cv::RNG::UNIFORM, 0, 256);
    for (const cv::Mat& image : {noise, noise({3, 4, 1, 1}), noise({5, 6, 77, 3})}) {
      const cv::Mat before = image.clone();
      EXPECT_EQ(cv::norm(DecodeImage(EncodePng(image)).value(), before, cv::NORM_INF), 0);
    }
  }
}

TEST(SetText, PutsLettersOnTheBaselineAndTakesAnyBytes) {
  const TextLine line = SetText("HH", 40);
  const cv::Rect inked = cv::boundingRect(line.ink);
  EXPECT_EQ(inked.br().y, line.baseline);
  EXPECT_NEAR(inked.height, 29, 1);  // DejaVu's capitals are 0.73 em tall.
  EXPECT_GT(SetText("\xFF\u4E73\U0001F600\n", 40).ink.cols, line.ink.cols);
}

TEST(FindScanAreas, DropsAPlainBorderOfAnyShade) {
  const cv::Mat scan = DrawPhantom().image.rowRange(0, 300).clone();
  for (const int shade : {0, 17, 255}) {
    cv::Mat framed;
    cv::copyMakeBorder(scan, framed, 10, 20, 30, 40, cv::BORDER_CONSTANT, shade);
    EXPECT_THAT(FindScanAreas(framed), IsJust(cv::Rect({30, 10}, scan.size())));
  }
  EXPECT_THAT(FindScanAreas(cv::Mat::zeros(5, 9, CV_8U)), IsJust(cv::Rect(0, 0, 9, 5)));
}

TEST(MakeCrop, CentresTheLesionEvenAtTheEdge) {
  const cv::Mat grey = DrawPhantom().image;
  for (const cv::Rect box : {cv::Rect(200, 100, 100, 50), cv::Rect(0, 0, 100, 50)}) {
    cv::Mat lesion = cv::Mat::zeros(grey.size(), CV_8U);
    lesion(box) = 255;
    cv::Mat mask;
    cv::extractChannel(MakeCrop(grey, {{{}, grey.size()}}, FindRegions(lesion).at(0), {128, 2, 2}),
                       mask, 1);
    EXPECT_EQ(cv::boundingRect(mask > 128), cv::Rect(32, 48, 64, 32));
  }
}

TEST(MakeCrop, ThePublishedOneIsEqualisedAndCentredOnTheBoundarysMedian) {
  cv::Mat lesion = cv::Mat::zeros(266, 400, CV_8U);  // So a pixel of the paper's is two.
  lesion({180, 113, 41, 41}) = 255;
  const ScanArea area{{{}, lesion.size()}};
  const CropStyle style{.side = 255, .channels = 1, .margin = 50};
  EXPECT_EQ(CropView(area, FindRegions(lesion).at(0), style).source, cv::Rect(80, 13, 241, 241));
  const cv::Mat crop = MakeCrop(lesion / 10 + 7, area, FindRegions(lesion).at(0), style);
  EXPECT_EQ(crop.at<uint8_t>(127, 127), 255);
  EXPECT_EQ(crop.at<uint8_t>(5, 5), 0);

  lesion({221, 133, 20, 1}) = 255;  // A spicule moves the box's centre, but hardly the median.
  const cv::Rect moved = CropView(area, FindRegions(lesion).at(0), style).source;
  EXPECT_EQ(moved.width, 261);
  EXPECT_EQ(moved.y + moved.height / 2, 133);
}

TEST(Scope, ScansPassPlainOrTinted) {
  const cv::Mat grey = DrawPhantom().image;
  EXPECT_EQ(WhyNotBMode(grey), std::nullopt);
  for (const cv::Scalar& tint : {cv::Scalar(1.2, 1, 0.7), cv::Scalar(0.55, 0.9, 1.2)}) {
    EXPECT_EQ(WhyNotBMode(Tinted(grey, tint)), std::nullopt);
    EXPECT_EQ(cv::countNonZero(FindColourFlow(Tinted(grey, tint))), 0);
  }
}

TEST(Scope, OtherPicturesDoNot) {
  cv::Mat picture(300, 400, CV_8U, 90);
  EXPECT_THAT(WhyNotBMode(picture), IsRefusedAs("blank"));
  cv::circle(picture, {200, 150}, 30, 0, cv::FILLED);
  EXPECT_THAT(WhyNotBMode(picture), IsRefusedAs("drawing"));
  cv::RNG(1).fill(picture, cv::RNG::UNIFORM, 0, 256);
  EXPECT_THAT(WhyNotBMode(picture), IsRefusedAs("noise"));
  picture = 250;
  cv::putText(picture, "Referral letter", {20, 100}, cv::FONT_HERSHEY_SIMPLEX, 1.5, 0, 3);
  EXPECT_THAT(WhyNotBMode(picture), IsRefusedAs("document"));

  const cv::Mat grey = DrawPhantom().image;
  EXPECT_THAT(WhyNotBMode(grey.rowRange(0, 63)), IsRefusedAs("64 pixels"));
  cv::Mat landscape = grey.clone();
  for (int y = 0; y < 150; ++y) landscape.row(y) = 120 + 20 * std::sin(y / 9.0);  // A sky.
  EXPECT_THAT(WhyNotBMode(landscape), IsRefusedAs("smooth"));
  cv::Mat colourful = Tinted(grey, {1.3, 0.9, 0.5});
  Tinted(grey, {0.4, 1.2, 0.9}).colRange(0, 250).copyTo(colourful.colRange(0, 250));
  EXPECT_THAT(WhyNotBMode(colourful), IsRefusedAs("colours"));
}

TEST(Scope, DopplerCountsOnlyOverTheLesionAndCalipersNotAtAll) {
  const Phantom phantom = DrawPhantom();
  const cv::Rect lesion = cv::boundingRect(phantom.mask);
  cv::Mat scan = Tinted(phantom.image, {1, 1, 1});
  const auto covered = [&] { return ColourCovers(FindColourFlow(scan), lesion, scan.size()); };
  cv::drawMarker(scan, lesion.tl() + cv::Point(9, 9), {0, 255, 255}, cv::MARKER_CROSS, 15);
  cv::drawMarker(scan, lesion.br(), {0, 0, 255}, cv::MARKER_CROSS, 15, 2);
  cv::circle(scan, {20, 380}, 12, {0, 0, 220}, cv::FILLED);
  EXPECT_FALSE(covered());
  cv::circle(scan, (lesion.tl() + lesion.br()) / 2, 7, {0, 0, 220}, cv::FILLED);
  EXPECT_TRUE(covered());
}

}  // namespace
}  // namespace sonofold
