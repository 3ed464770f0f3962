#include <opencv2/geometry.hpp>
#include <opencv2/imgproc.hpp>

#include "common/base/random.h"
#include "common/lesion/geometry/level_set.h"
#include "common/lesion/geometry/measure.h"
#include "common/lesion/geometry/vote.h"
#include "common/lesion/inference/inference.h"
#include "common/lesion/inference/look.h"
#include "common/lesion/inference/search.h"
#include "common/lesion/messages/messages.h"
#include "common/lesion/messages/tracker.h"
#include "tests/util/fake_network.h"
#include "tests/util/testing.h"

namespace sonofold {
namespace {

cv::Mat RandomMask(cv::Size size, double density, Random& random) {
  cv::Mat_<uint8_t> mask(size);
  for (uint8_t& pixel : mask) pixel = random.Chance(density) ? 255 : 0;
  return mask;
}

bool Same(const cv::Mat& a, const cv::Mat& b) { return cv::countNonZero(a != b) == 0; }

cv::Mat Vote(const std::vector<cv::Mat>& masks, double threshold) {
  const cv::Rect whole({}, masks[0].size());
  return Elect(Tally(masks, {whole, whole}).VoteMap(), threshold, static_cast<int>(masks.size()));
}

v1::Lesion MeasureOnly(const cv::Mat& mask) {
  return Measure(FindRegions(mask).at(0), {{{}, mask.size()}}, mask.size());
}

TEST(MaskCoding, AnyMaskComesBack) {
  Random random(1);
  for (int trial = 0; trial < 600; ++trial) {
    const cv::Size size{random.Between(1, 24), random.Between(1, 24)};
    const cv::Mat mask = RandomMask(size, std::array{0.0, 0.02, 0.5, 0.98, 1.0}[trial % 5], random);
    const v1::Mask coded = EncodeMask(mask);
    ASSERT_TRUE(Same(DecodeMask(coded).value(), mask)) << mask;
    ASSERT_EQ(std::count(coded.runs().begin() + 1, coded.runs().end(), 0U), 0) << mask;
  }
}

TEST(MaskCoding, RunsStartClearAndCrossRows) {
  const cv::Mat mask = cv::Mat1b({2, 3}, {1, 0, 1, 1, 1, 0});
  EXPECT_THAT(EncodeMask(mask).runs(), ElementsAre(0, 1, 1, 3, 1));
}

TEST(MaskCoding, RunsThatDoNotFitAreRefused) {
  v1::Mask mask = EncodeMask(cv::Mat::ones(2, 2, CV_8U));
  mask.add_runs(0xFFFFFFFF);
  mask.add_runs(1);  // In 32 bits, the sum would be right again.
  EXPECT_THAT(DecodeMask(mask), IsInvalid("add up to"));
  mask.set_width(100000);
  EXPECT_THAT(DecodeMask(mask), IsInvalid("8192"));
}

TEST(MaskCoding, ACallersMaskHasALimitOnRuns) {
  cv::Mat stripes = cv::repeat(cv::Mat(cv::Matx<uint8_t, 1, 2>(0, 255)), 512, 256);
  EXPECT_EQ(EncodeCallersMask(stripes).value().runs_size(), 262144);
  EXPECT_THAT(EncodeCallersMask(~stripes), IsInvalid("262145 runs"));
}

TEST(Measure, TheContourOfAnyShapeGivesBackItsPixels) {
  Random random(3);
  for (int trial = 0; trial < 100; ++trial) {
    const cv::Mat mask = RandomMask({16, 16}, random.Uniform(0.2, 0.7), random);
    for (const Region& region : FindRegions(mask)) {
      const Region back = RegionOf(Measure(region, {}, mask.size()));
      ASSERT_EQ(back.box, region.box);
      ASSERT_TRUE(Same(back.pixels, region.pixels)) << region.pixels;
    }
  }
}

TEST(Vote, ATieIsALesion) {
  EXPECT_EQ(VotesNeeded(0.5, 10), 5);
  EXPECT_EQ(VotesNeeded(0.5, 9), 5);
  EXPECT_EQ(VotesNeeded(0.51, 10), 6);
  EXPECT_EQ(VotesNeeded(0.3F, 10), 3);
  EXPECT_EQ(VotesNeeded(1e-9, 10), 1);
  EXPECT_EQ(VotesNeeded(1, 10), 10);
}

TEST(Vote, MatchesCountingInAnyOrder) {
  Random random(2);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<cv::Mat> masks(random.Between(1, 32));
    const double density = random.Uniform(0, 1);
    cv::Mat counts = cv::Mat::zeros(12, 12, CV_8U);
    for (cv::Mat& mask : masks) counts += (mask = RandomMask({12, 12}, density, random)) / 255;
    const int percent = random.Between(1, 100);
    const int needed = (percent * static_cast<int>(masks.size()) + 99) / 100;
    const cv::Mat expected = counts >= needed;
    std::ranges::shuffle(masks, random.engine());
    ASSERT_TRUE(Same(Vote(masks, percent / 100.0), expected)) << masks.size() << " at " << percent;
  }
}

TEST(Vote, AgreementIsTheVoteMapsMeanOverTheRegion) {
  Random random(5);
  const Transform transform{{30, 20, 410, 290}, {0, 4, 32, 24}};
  const std::vector masks = {RandomMask({32, 32}, 0.5, random), RandomMask({32, 32}, 0.5, random)};
  const Tally tally(masks, transform);
  cv::Mat map = cv::Mat::zeros(400, 500, CV_8U);
  tally.VoteMap().copyTo(map(transform.source));
  const std::vector<Region> regions = FindRegions(map > 200, 20);
  ASSERT_GT(regions.size(), 10);
  for (const Region& region : regions) {
    EXPECT_NEAR(tally.Agreement(region), cv::mean(map(region.box), region.pixels)[0] / 255, 0.005);
  }
}

struct FixedLogits : nn::Network {
  std::vector<float> Run(std::span<const uint8_t> /*input*/) const override {
    return logits.reshape(1, 1);
  }
  cv::Mat_<float> logits;
};

TEST(MarkLesions, IsWhereTheEnlargedLogitsArePositive) {
  Random random(6);
  for (int trial = 0; trial < 200; ++trial) {
    FixedLogits fold;
    fold.logits.create(8, 8);
    for (float& logit : fold.logits) {
      logit =
          static_cast<float>(random.Chance(0.03) ? random.Uniform(0, 50) : random.Uniform(-2, 0));
    }
    const int side = random.Between(8, 33);
    cv::Mat enlarged;
    cv::resize(fold.logits, enlarged, {side, side});
    const cv::Mat marked = MarkLesions(fold, std::vector<uint8_t>(side * side));
    ASSERT_TRUE(Same(marked, enlarged > 0)) << "trial " << trial;
    ASSERT_EQ(MarkedBox(marked), cv::boundingRect(marked)) << "trial " << trial;
  }
}

TEST(Regions, AreFilledFilteredAndLargestFirst) {
  cv::Mat mask = cv::Mat::zeros(50, 50, CV_8U);
  mask({1, 1, 5, 5}) = 255;
  mask({20, 20, 10, 10}) = 255;
  mask({23, 23, 3, 3}) = 0;
  mask({45, 45, 2, 2}) = 255;
  EXPECT_THAT(FindRegions(mask, 5),
              ElementsAre(testing::Field(&Region::area, 100), testing::Field(&Region::area, 25)));
}

TEST(Measure, FindsTheAxesOfATurnedEllipse) {
  for (int degrees = 0; degrees < 180; degrees += 13) {
    cv::Mat mask = cv::Mat::zeros(400, 500, CV_8U);
    cv::ellipse(mask, {260, 190}, {120, 50}, degrees, 0, 360, 255, cv::FILLED);
    const v1::Lesion lesion = MeasureOnly(mask);
    EXPECT_NEAR(lesion.longest_axis().length_px(), 240, 2);
    EXPECT_NEAR(lesion.perpendicular_axis().length_px(), 100, 2);
    EXPECT_NEAR(lesion.centre().x(), 260, 0.5);
    EXPECT_NEAR(lesion.centre().y(), 190, 0.5);
    EXPECT_EQ(lesion.area_px(), cv::countNonZero(mask));
    EXPECT_FALSE(lesion.cut_off());
    EXPECT_TRUE(Same(DecodeMask(lesion.mask()).value(), mask));
  }
}

TEST(Measure, CopesWithOnePixelAtTheEdge) {
  cv::Mat mask = cv::Mat::zeros(9, 9, CV_8U);
  mask.at<uint8_t>(4, 8) = 255;
  const v1::Lesion lesion = MeasureOnly(mask);
  EXPECT_EQ(lesion.contour_size(), 1);
  EXPECT_EQ(lesion.perpendicular_axis().length_px(), 0);
  EXPECT_TRUE(lesion.cut_off());
}

TEST(Look, StaysInTheScanAndHoldsItsPointAtAnyShape) {
  Random random(4);
  const Lens lens{160, 1.8};
  for (int trial = 0; trial < 500; ++trial) {
    const ScanArea area{{9, 7, random.Between(64, 300), random.Between(64, 300)},
                        random.LogUniform(0.25, 4)};
    cv::Mat mask = cv::Mat::zeros(310, 310, CV_8U);
    mask(area.box & cv::Rect(random.Between(9, 70), random.Between(7, 70), random.Between(1, 300),
                             random.Between(1, 300))) = 255;
    const Region lesion = FindRegions(mask).at(0);
    for (const Look& look :
         {CloseLook(lens, area, lesion), WideLook(lens, area, PointWithin(lesion, 0, random))}) {
      ASSERT_EQ(look.view.source & area.box, look.view.source);
      ASSERT_TRUE(
          look.view.source.contains(cv::Point(cvRound(look.point.x), cvRound(look.point.y))));
    }
  }
}

TEST(SecondLook, DropsWhatItShrinksToASpeck) {
  cv::Mat mask = cv::Mat::zeros(200, 200, CV_8U);
  cv::circle(mask, {100, 100}, 30, 255, cv::FILLED);
  cv::Mat1f speck(160, 160, -20.0F);
  cv::circle(speck, {80, 80}, 6, 20, cv::FILLED);
  const Networks members = FakeNetwork([&] { return std::vector(speck.begin(), speck.end()); });
  const auto look_again = [&](double min_share) {
    return LookAgain({members, {160, 1.8}}, mask, {{{}, mask.size()}}, FindRegions(mask),
                     min_share);
  };
  EXPECT_NEAR(look_again(0).at(0).area, 55, 15);
  EXPECT_TRUE(look_again(0.002).empty());
}

TEST(LevelSet, GrowsToAnEdgeAndStopsThere) {
  cv::Mat truth = cv::Mat::zeros(160, 208, CV_8U);
  cv::ellipse(truth, {100, 80}, {45, 28}, 20, 0, 360, 255, cv::FILLED);
  const cv::Mat seed = PublishedSeed(truth, {{{}, truth.size()}});
  EXPECT_NEAR(MeasureOnly(seed).longest_axis().length_px(), 90 - 2 * 8, 4);
  EXPECT_GT(Dice(EvolveLevelSet(200 - truth / 2, seed), truth), 0.88);
  EXPECT_GT(cv::countNonZero(EvolveLevelSet(0 * truth, seed)), 2 * cv::countNonZero(truth));
}

// Adds a frame with lesions in those boxes, and returns their tracks' ids.
std::vector<int> Follow(Tracker& tracker, int frame, const std::vector<cv::Rect>& boxes) {
  Lesions lesions;
  for (const cv::Rect& box : boxes) {
    v1::Lesion& lesion = *lesions.Add();
    *lesion.mutable_box() = ToMessage(box);
    lesion.set_area_px(box.area());
    lesion.set_frame(frame);
  }
  tracker.Add(frame, lesions);
  std::vector<int> ids;
  for (const v1::Lesion& lesion : lesions) ids.push_back(lesion.track().id());
  return ids;
}

TEST(Tracker, KeepsLesionsApartAndBridgesOnlyShortGaps) {
  Tracker tracker;
  EXPECT_THAT(Follow(tracker, 1, {{0, 0, 50, 50}, {200, 0, 40, 40}}), ElementsAre(1, 2));
  EXPECT_THAT(Follow(tracker, 2, {{195, 0, 60, 60}, {5, 0, 45, 45}}), ElementsAre(2, 1));
  EXPECT_THAT(Follow(tracker, 13, {{5, 0, 40, 40}, {10, 0, 35, 35}}), ElementsAre(1, 3));
  EXPECT_THAT(Follow(tracker, 14, {{195, 0, 9, 9}}), ElementsAre(4));
  const Lesions lesions = tracker.Summarize(14);
  EXPECT_EQ(lesions[0].track().id(), 2);
  EXPECT_EQ(lesions[0].frame(), 2);
  EXPECT_EQ(lesions[1].track().frames_seen(), 3);
}

TEST(Tracker, AFloodOfFlickersDoesNotPushALastingLesionOut) {
  Tracker tracker;
  for (int frame = 1; frame <= 200; ++frame) {
    Follow(tracker, frame, {{0, 0, 50, 50}, {20 * frame, 99, 9, 9}});
  }
  EXPECT_EQ(tracker.Summarize(200).size(), 64);
  EXPECT_EQ(tracker.Summarize(200)[0].track().frames_seen(), 200);
}

}  // namespace
}  // namespace sonofold
