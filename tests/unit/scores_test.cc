#include "tools/support/dataset/scores.h"

#include "common/base/random.h"
#include "tests/util/testing.h"
#include "tools/support/dataset/operating_points.h"
#include "tools/support/dataset/summary.h"

namespace sonofold {
namespace {

TEST(Scores, AucCountsATieAsHalf) {
  const std::vector<Scored> samples = {{0.1, false}, {0.4, false}, {0.4, true}, {0.9, true}};
  EXPECT_DOUBLE_EQ(Auc(samples), 3.5 / 4);
}

TEST(Scores, CalibrationRecoversTheTrueCurve) {
  Random random(1);
  const Calibration truth{.slope = 0.6, .intercept = -1};
  std::vector<Scored> logits(20000);
  for (Scored& sample : logits) {
    sample.value = random.Uniform(-8, 8);
    sample.malignant = random.Chance(truth.Score(sample.value));
  }
  const Calibration fit = FitCalibration(logits);
  EXPECT_NEAR(fit.slope, 0.6, 0.03);
  EXPECT_NEAR(fit.intercept, -1, 0.08);
}

TEST(Scores, ThresholdsJustReachTheirRates) {
  std::vector<Scored> samples;
  for (int i = 1; i <= 20; ++i) samples.insert(samples.end(), {{1.0 * i, false}, {10.0 + i, true}});
  EXPECT_EQ(ThresholdForSensitivity(samples, 0.95), 12);
  EXPECT_GT(ThresholdForSpecificity(samples, 0.95), 19);
  EXPECT_DOUBLE_EQ(ThresholdForSpecificity(samples, 0.95), 19);
}

TEST(Summary, AMissCountsAsZeroAndNormalsAreKeptApart) {
  const std::vector<CaseResult> results = {
      {.label = Label::kMalignant,
       .dice = 0.9,
       .lesions = 1,
       .score = 0.8,
       .called_malignant = true},
      {.label = Label::kMalignant},
      {.label = Label::kBenign, .dice = 0.6, .lesions = 1, .score = 0.1},
      {.label = Label::kNormal, .dice = 1},
      {.label = Label::kNormal, .lesions = 2, .assessed = false}};
  const Summary summary = Summarize(results);
  EXPECT_EQ(summary.mean_dice, 0.5);
  EXPECT_EQ(summary.median_dice, 0.6);
  EXPECT_EQ(summary.auc, 0.5);
  EXPECT_EQ(summary.sensitivity, 0.5);
  EXPECT_EQ(summary.specificity, 1);
  EXPECT_EQ(summary.normals_marked, 0.5);
  EXPECT_EQ(Summarize(std::span(results).first(1)).auc, std::nullopt);
}

TEST(OperatingPoints, NeedEnoughPatientsNotJustImages) {
  ByPatient<Scored> patients;
  for (int i = 1; i <= 100; ++i) patients[absl::StrCat("b", i)] = {{i / 200.0, false}};
  for (int i = 1; i <= 39; ++i) patients[absl::StrCat("m", i)].assign(5, {0.3 + i / 100.0, true});
  EXPECT_THAT(FitOperatingPoints(patients), IsInvalid("39 patients have a malignant"));

  patients["m40"].assign(5, {0.7, true});
  const model::v1::SiteCalibration site = FitOperatingPoints(patients).value();
  EXPECT_DOUBLE_EQ(site.high_sensitivity().threshold(), 0.33);
  EXPECT_DOUBLE_EQ(site.high_sensitivity().sensitivity(), 0.95);
  EXPECT_DOUBLE_EQ(site.high_specificity().specificity(), 0.95);
  // As wide as 40 patients allow. Resampling their 200 images would give about 0.92.
  EXPECT_NEAR(site.high_sensitivity().sensitivity_interval().low(), 0.875, 0.02);
}

}  // namespace
}  // namespace sonofold
