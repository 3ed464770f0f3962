// What `evaluate` and `descriptors` work out.

#include <opencv2/imgproc.hpp>

#include "common/lesion/messages/messages.h"
#include "tests/util/testing.h"
#include "tools/commands/evaluate/html.h"
#include "tools/commands/evaluate/sheets.h"
#include "tools/support/dataset/descriptor_fit.h"
#include "tools/support/dataset/scores.h"

namespace sonofold {
namespace {

TEST(Judge, CountsPixelsAndFalseLesions) {
  cv::Mat truth = cv::Mat::zeros(20, 25, CV_8U);
  cv::Mat found = truth.clone();
  truth({0, 0, 10, 10}) = 255;
  found({2, 0, 10, 10}) = 255;
  found({15, 15, 5, 4}) = 255;
  v1::ClassifyResponse reply;
  *reply.mutable_mask() = EncodeMask(found);
  const CaseResult result = Judge(reply, Label::kBenign, truth).value();
  EXPECT_DOUBLE_EQ(result.tpf, 0.8);
  EXPECT_DOUBLE_EQ(result.fpf, 0.1);
  EXPECT_EQ(result.false_lesions, 1);
}

TEST(PairedP, CountsPatientsAndNotImages) {
  const auto one = [](int) { return 1.0; };
  EXPECT_EQ(PairedP({{"a", {0, 1, 2, 3, 4}}}, one), 1);
  EXPECT_NEAR(PairedP({{"a", {0}}, {"b", {1}}, {"c", {2}}, {"d", {3}}, {"e", {4}}}, one), 2.0 / 32,
              0.01);
}

TEST(Curves, FollowTheScores) {
  const std::vector<Scored> samples = {{0.1, false}, {0.4, false}, {0.4, true}, {0.9, true}};
  EXPECT_EQ(RocCurve(samples), (Points{{0, 0}, {0, 0.5}, {0.5, 1}, {0.5, 1}, {1, 1}}));
  EXPECT_EQ(CalibrationCurve(samples, 2), (Points{{0.25, 0}, {0.65, 1}}));
}

TEST(Report, KeepsAManifestsTextAsText) {
  Evidence evidence;
  Subset all;
  for (int i = 0; i < 6; ++i) {
    all.push_back(i);
    evidence.cases.push_back({.mask = "mask.png",
                              .patient = absl::StrCat(i),
                              .label = Label::kBenign,
                              .notes = {{kHistology, "<b>cyst"}, {kBirads, ""}, {kMarks, ""}}});
    evidence.findings.results.push_back({.label = Label::kBenign, .dice = i / 5.0});
  }
  const std::vector<Sheet> sheets = OutlineSheets(evidence, all);
  EXPECT_EQ(sheets.at(1).key, "by_histology");
  EXPECT_DOUBLE_EQ(*sheets[1].rows.at(0).figures[0].value, 0.5);
  EXPECT_THAT(HtmlSection("<b>site", sheets, evidence, {}).value(),
              AllOf(HasSubstr("&lt;b&gt;cyst"), testing::Not(HasSubstr("<b>"))));
}

TEST(Descriptors, AreLearnedFromTraitsAndNotFromNoise) {
  Random random(1);
  std::vector<DescribedLesion> real;
  std::vector<DescribedLesion> noise;
  for (int i = 0; i < 60; ++i) {
    cv::Mat grey(200, 200, CV_8U, cv::Scalar(110));
    const cv::Size radii(random.Between(20, 35), random.Between(12, 25));
    const bool shadow = i % 3 == 0;
    grey({100 - radii.width, 60, 2 * radii.width, 140}) =
        shadow ? random.Between(20, 70) : random.Between(100, 160);
    cv::Mat mask = cv::Mat::zeros(grey.size(), CV_8U);
    cv::ellipse(mask, {100, 60}, radii, 0, 0, 360, 255, cv::FILLED);
    grey.setTo(30, mask);
    const Traits traits = MeasureTraits(grey, {{{}, grey.size()}}, FindRegions(mask).at(0));
    real.push_back({absl::StrCat(i), traits, TermOf(shadow ? "shadowing - strong" : "no")});
    noise.push_back({absl::StrCat(i), traits, random.Chance(0.2) ? "a" : "b"});
  }
  const model::v1::DescriptorModel model = FitDescriptor(real);
  EXPECT_GT(model.accuracy(), 0.9);
  EXPECT_DOUBLE_EQ(model.commonest_accuracy(), 2.0 / 3);
  EXPECT_EQ(ChooseTerm(model, real[0].traits), "shadowing");
  EXPECT_EQ(ChooseTerm(model, real[1].traits), "none");
  EXPECT_LE(FitDescriptor(noise).accuracy(), FitDescriptor(noise).commonest_accuracy());
}

}  // namespace
}  // namespace sonofold
