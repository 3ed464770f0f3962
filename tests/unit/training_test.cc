#include <opencv2/imgproc.hpp>
#include <stdexcept>

#include "absl/strings/str_replace.h"
#include "common/lesion/geometry/region.h"
#include "common/nn/graph/mobilenet.h"
#include "common/nn/torch/fit.h"
#include "tests/util/testing.h"
#include "tools/commands/train/augment.h"
#include "tools/commands/train/classifiers.h"
#include "tools/commands/train/recipe.h"

namespace sonofold {
namespace {

TEST(SplitByPatient, BalancesTheFoldsAndFollowsTheSeed) {
  std::vector<Case> cases;
  for (int patient = 0; patient < 90; ++patient) {
    cases.insert(cases.end(), 1 + patient % 2,
                 {.patient = absl::StrCat(patient), .label = static_cast<Label>(patient % 3)});
  }
  const std::map<std::string, int> folds = SplitByPatient(cases, 10, 1).value();
  std::map<std::pair<int, Label>, int> images;
  for (const Case& entry : cases) ++images[{folds.at(entry.patient), entry.label}];
  EXPECT_THAT(images, AllOf(testing::SizeIs(30),
                            testing::Each(testing::Pair(testing::_, testing::AnyOf(4, 5)))));
  EXPECT_EQ(SplitByPatient(cases, 10, 1).value(), folds);
  EXPECT_NE(SplitByPatient(cases, 10, 2).value(), folds);
  const PatientFolds settled = {{"7", 9 - folds.at("7")}, {"gone", 2}};
  EXPECT_THAT(SplitByPatient(cases, 10, 1, settled).value(), testing::IsSupersetOf(settled));
  EXPECT_THAT(SplitByPatient({cases[0]}, 10, 1), IsInvalid("10 folds need"));
}

TEST(Augment, MovesTheMaskWithTheImage) {
  cv::Mat disc = cv::Mat::zeros(150, 200, CV_8U);
  cv::circle(disc, {80, 60}, 25, 255, cv::FILLED);
  model::v1::Augmentation how;
  how.set_zoom_out(0.4);
  how.set_zoom_in(0.3);
  how.set_stretch(0.3);
  how.set_rotation(10);
  how.set_bend(0.02);
  Random random(1);
  double overlap = 0;
  for (int trial = 0; trial < 50; ++trial) {
    const MaskedScan scan = Augment({disc, disc}, how, random);
    ASSERT_GT(cv::countNonZero(scan.mask), 400);
    ASSERT_GT(Dice(scan.grey > 127, scan.mask), 0.99);  // A mask is moved by whole pixels.
    overlap += Dice(scan.mask, disc) / 50;
  }
  EXPECT_LT(overlap, 0.7);
}

TEST(Augment, ErasesCalipersAndLeavesTissue) {
  cv::Mat scan(101, 101, CV_8U, cv::Scalar(60));
  scan.rowRange(80, 83) = 220;
  cv::drawMarker(scan, {50, 30}, 255, cv::MARKER_CROSS, 11, 1);
  model::v1::Augmentation how;
  how.set_erase_chance(1);
  Random random(1);
  const cv::Mat erased = Augment({scan, scan}, how, random).grey;
  EXPECT_EQ(cv::countNonZero(erased.rowRange(0, 70) > 90), 0);
  EXPECT_EQ(cv::countNonZero(erased.rowRange(70, 101) > 200), 3 * 101);
}

TEST(Recipe, MistakesNameTheLineOrTheSetting) {
  const Scratch scratch;
  const std::string good = ReadFile(ShippedPath("recipes/default.txtpb")).value();
  const auto with = [&](const std::string& from, const std::string& to) {
    return ReadRecipe(scratch.Write("r", absl::StrReplaceAll(good, {{from, to}})));
  };
  EXPECT_EQ(with("\n", "\r").value().segmenter().folds(), 10);
  EXPECT_THAT(with("name:", "nmae:"), IsInvalid("line 3"));
  EXPECT_THAT(with("folds: 10", "folds: 1"), IsInvalid("segmenter.folds is 1"));
  EXPECT_THAT(with("width: 1", "width: nan"), IsInvalid("width is nan"));
  EXPECT_THAT(with("width: 1", "width: 0.5"), IsInvalid("pretrained"));
}

TEST(Recipe, TheDistillingOneAlternatesItsTeachers) {
  const auto classifier = ReadRecipe(ShippedPath("recipes/distil.txtpb")).value().classifier();
  EXPECT_THAT(TeacherOf(classifier, 1).pretrained(), HasSubstr("dinov2"));
  EXPECT_THAT(TeacherOf(classifier, 2).pretrained(), HasSubstr("convnext"));
}

TEST(CheckCategories, ReadsThemAsTablesSaveThemAndNamesAnUnknownOne) {
  const Scratch scratch;
  scratch.Write("a", "");
  const auto check = [&](const std::string& category) {
    const std::string text = "image,mask,patient,label,birads\na,,p,normal," + category;
    return CheckCategories(ReadManifest(scratch.Write("m.csv", text)).value());
  };
  for (const char* category : {"", "4.0", "4B", "6", "IV"}) EXPECT_THAT(check(category), IsOk());
  EXPECT_THAT(check("3/4"), IsInvalid("line 2: birads is '3/4'"));
}

// One weight and a bias, from 0, on one pixel of 1. The gradient of both starts at 0.5 - target.
TEST(Fit, FollowsEachOptimizersRuleAndKeepsTheBestSnapshot) {
  const Scratch scratch;
  const nn::Graph graph{{1, 1, 1}, {{"logits", 0, nn::Conv{.channels = 1}}}};
  const nn::Weights start = {{"logits.weight", {{1, 1, 1, 1}, {0}}}, {"logits.bias", {{1}, {0}}}};
  nn::FitOptions options{.task = nn::Task::kDiagnose,
                         .steps = 1,
                         .descent = nn::Descent::kRmsProp,
                         .learning_rate = 0.1,
                         .momentum = 0.9};
  options.batch = [](int) { return nn::Batch{{160}, {1}}; };
  const auto fit = [&](const char* name) {
    options.checkpoint = scratch / name;
    return nn::Fit(graph, start, options).value().at("logits.weight").values[0];
  };
  EXPECT_NEAR(fit("a"), 0.1 / std::sqrt(0.1), 1e-5);
  options.descent = nn::Descent::kSgd;
  options.steps = 2;
  constexpr double kBfloat16Step = 0.1 / 512;  // Of the second gradient, times the rate.
  EXPECT_NEAR(fit("b"), 0.05 + 0.1 * (0.9 * 0.5 + 1 / (1 + std::exp(0.1))), kBfloat16Step);
  options.snapshots = 2;
  options.validation = {{{160}, {0}}};
  EXPECT_NEAR(fit("c"), 0.05, 1e-5);
}

TEST(Fit, AnInterruptedRunEndsAsAnUnbrokenOne) {
  const Scratch scratch;
  const nn::Graph graph = nn::MobileUnet(32, 0.1);
  Random random(1);
  const nn::Weights start = nn::RandomWeights(graph, random).value();
  int fail_at = -1;
  nn::FitOptions options{.steps = 6,
                         .learning_rate = 0.01,
                         .weight_decay = 0.1,
                         .frozen_layers = 1,
                         .checkpoint = scratch / "unbroken",
                         .checkpoint_interval = absl::ZeroDuration()};
  options.batch = [&](int step) {
    if (step == fail_at) throw std::runtime_error("interrupted");
    Random pixels(step);
    nn::Batch batch;
    for (int i = 0; i < 4 * graph.input.size(); ++i) {
      batch.inputs.push_back(pixels.Between(0, 255));
      batch.targets.push_back(batch.inputs.back() > 128 ? 1 : 0);
    }
    return batch;
  };
  const nn::Weights unbroken = nn::Fit(graph, start, options).value();
  EXPECT_EQ(unbroken.at("conv_stem.weight"), start.at("conv_stem.weight"));
  EXPECT_NE(unbroken.at("logits.weight"), start.at("logits.weight"));

  options.checkpoint = scratch / "broken";
  fail_at = 4;
  EXPECT_THROW(nn::Fit(graph, start, options).IgnoreError(), std::runtime_error);
  EXPECT_EQ(nn::StepsDone(options.checkpoint).value(), 4);
  fail_at = 0;  // A run that began again would now fail.
  EXPECT_TRUE(nn::Fit(graph, start, options).value() == unbroken);
}

}  // namespace
}  // namespace sonofold
