// The gateway with the real preprocessor and aggregator, and with folds and a classifier that say
// what each test needs.

#include "services/gateway/gateway.h"

#include <opencv2/imgproc.hpp>

#include "common/imaging/codec.h"
#include "common/imaging/network_input.h"
#include "common/imaging/phantom.h"
#include "common/imaging/scan_area.h"
#include "common/lesion/geometry/region.h"
#include "common/lesion/messages/messages.h"
#include "common/nn/int8/int8_network.h"
#include "services/aggregator/aggregator.h"
#include "services/classifier/classifier.h"
#include "services/gateway/findings.h"
#include "services/preprocess/preprocessor.h"
#include "tests/util/fake_network.h"
#include "tests/util/manual_clock.h"
#include "tests/util/testing.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

const cv::Rect kLarge(60, 50, 120, 80);
const cv::Rect kSmall(330, 200, 60, 50);

class GatewayTest : public testing::Test {
 protected:
  GatewayTest() {
    request_.mutable_image()->set_data(EncodePng(image_));
    request_.set_method(v1::METHOD_VOTE);
    for (int fold = 0; fold < 10; ++fold) SetFold(fold, {kLarge, kSmall});
  }

  cv::Mat MaskOf(const std::vector<cv::Rect>& boxes) const {
    cv::Mat mask = cv::Mat::zeros(image_.size(), CV_8U);
    for (const cv::Rect& box : boxes) mask(box) = 255;
    return mask;
  }

  pb::MarkResponse Marking(const std::vector<cv::Rect>& boxes) const {
    const Transform transform = FitToSquare(FindScanAreas(image_)[0], bundle_.fold_side(),
                                            bundle_.segmenter().max_stretch());
    pb::MarkResponse response;
    *response.add_items() =
        EncodeMask(MakeNetworkMask(MaskOf(boxes), transform, bundle_.fold_side()) > 127);
    return response;
  }

  void SetFold(int fold, const absl::StatusOr<pb::MarkResponse>& answer) {
    backends_.folds[fold] = [answer](const Call&, const pb::MarkRequest&) { return Ready(answer); };
  }
  void SetFold(int fold, std::initializer_list<cv::Rect> boxes) { SetFold(fold, Marking(boxes)); }

  std::vector<float> LogitOfNextScore() {
    const double score = next_scores_.empty() ? score_ : next_scores_.back();
    if (!next_scores_.empty()) next_scores_.pop_back();
    const model::v1::Classifier& model = bundle_.classifier();
    return {
        static_cast<float>((std::log(score / (1 - score)) - model.intercept()) / model.slope())};
  }

  absl::StatusOr<v1::ClassifyResponse> Classify() {
    return Gateway(bundle_, backends_, workers_, metrics_).Classify({}, request_).Wait();
  }

  const Bundle bundle_ = Bundle::Open(ShippedPath("models/default")).value();
  const cv::Mat image_ = DrawPhantom().image;
  const Preprocessor preprocessor_{bundle_};
  const Aggregator aggregator_{bundle_};
  Metrics metrics_;
  WorkerPool workers_{1, metrics_};
  double score_ = 0.99;
  std::vector<double> next_scores_;  // They come first, from the back.
  // Its point network sees nothing.
  std::unique_ptr<Classifier> classifier_ =
      std::make_unique<Classifier>(bundle_, FakeNetwork([] { return std::vector(4, -20.0F); }),
                                   FakeNetwork([this] { return LogitOfNextScore(); }), InTurn);
  Backends backends_{.preprocess = workers_.Bind(preprocessor_, &Preprocessor::Preprocess),
                     .folds = decltype(Backends::folds)(10),
                     .vote = workers_.Bind(aggregator_, &Aggregator::Vote),
                     .finish = workers_.Bind(*classifier_, &Classifier::Finish)};
  v1::ClassifyRequest request_;
};

TEST_F(GatewayTest, ReportsEveryLesionAndWhatMadeTheAnswer) {
  const v1::ClassifyResponse reply = Classify().value();
  EXPECT_EQ(reply.outcome(), v1::OUTCOME_LESIONS_FOUND);
  ASSERT_EQ(reply.lesions_size(), 2);
  EXPECT_GT(Dice(DecodeMask(reply.lesions(0).mask()).value(), MaskOf({kLarge})), 0.97);
  EXPECT_GT(Dice(DecodeMask(reply.mask()).value(), MaskOf({kLarge, kSmall})), 0.96);
  EXPECT_FALSE(reply.has_pictures());
  const v1::Provenance& provenance = reply.provenance();
  EXPECT_EQ(provenance.request_id().size(), 32);
  EXPECT_EQ(provenance.bundle_digest(), bundle_.digest());
  EXPECT_EQ(provenance.folds_voted_size(), 10);
  EXPECT_THAT(provenance.notice(), HasSubstr("not a medical device"));
  std::vector<std::string> stages;
  for (const v1::StageTime& time : provenance.stage_times()) stages.push_back(time.stage());
  EXPECT_THAT(stages, ElementsAre("preprocess", "folds", "vote", "measure", "classify"));
}

TEST_F(GatewayTest, AsksAllFoldsBeforeAnyAnswers) {
  std::vector<Promise<pb::MarkResponse>> asked;
  for (auto& fold : backends_.folds) {
    fold = [&](const Call&, const pb::MarkRequest&) {
      const Promise<pb::MarkResponse> promise = asked.emplace_back();
      if (asked.size() == 10) {
        for (const auto& waiting : asked) waiting.Set(Marking({kLarge}));
      }
      return promise.future();
    };
  }
  EXPECT_EQ(Classify().value().lesions_size(), 1);
}

TEST_F(GatewayTest, TheThresholdAndTheChosenFoldsDecideTheVote) {
  for (int fold = 5; fold < 10; ++fold) SetFold(fold, {kLarge});
  const v1::ClassifyResponse tie = Classify().value();
  ASSERT_EQ(tie.lesions_size(), 2);
  EXPECT_NEAR(tie.lesions(0).fold_agreement(), 1, 0.02);
  EXPECT_NEAR(tie.lesions(1).fold_agreement(), 0.5, 0.02);
  request_.mutable_vote()->set_threshold(0.51);
  EXPECT_EQ(Classify().value().lesions_size(), 1);
  for (const int fold : {9, 0, 3}) request_.mutable_vote()->add_folds(fold);
  const v1::ClassifyResponse subset = Classify().value();
  EXPECT_EQ(subset.lesions_size(), 2);
  EXPECT_THAT(subset.provenance().folds_voted(), ElementsAre(0, 3, 9));
}

TEST_F(GatewayTest, APointPicksItsLesionOrNone) {
  *request_.mutable_point() = ToMessage(SourcePoint{350, 220});
  const v1::ClassifyResponse reply = Classify().value();
  EXPECT_EQ(reply.lesions_size(), 1);
  EXPECT_GT(Dice(DecodeMask(reply.mask()).value(), MaskOf({kSmall})), 0.93);
  *request_.mutable_point() = ToMessage(SourcePoint{30, 350});
  EXPECT_EQ(Classify().value().outcome(), v1::OUTCOME_NO_LESION_FOUND);
}

TEST_F(GatewayTest, TheSecondLookIsTheDefaultAndCanClearWhatTheFoldsMarked) {
  request_.clear_method();
  const v1::ClassifyResponse cleared = Classify().value();
  EXPECT_EQ(cleared.provenance().method(), v1::METHOD_SECOND_LOOK);
  EXPECT_EQ(cleared.outcome(), v1::OUTCOME_NO_LESION_FOUND);
  request_.mutable_vote()->set_threshold(0.5);
  EXPECT_EQ(Classify().value().lesions_size(), 2);
}

TEST_F(GatewayTest, APointFindsALesionWithoutTheFolds) {
  const auto classifier = Classifier::Load(bundle_, &nn::MakeInt8Network, InTurn).value();
  backends_.finish = workers_.Bind(*classifier, &Classifier::Finish);
  SetFold(0, absl::UnavailableError("down"));
  request_.clear_method();
  const cv::Mat truth = DrawPhantom().mask;
  Random random(1);
  for (int click = 0; click < 5; ++click) {
    *request_.mutable_point() = ToMessage(PointWithin(FindRegions(truth)[0], 0.3, random));
    const v1::ClassifyResponse reply = Classify().value();
    EXPECT_GT(Dice(DecodeMask(reply.mask()).value(), truth), 0.88);
    EXPECT_TRUE(reply.provenance().folds_voted().empty());
  }
  *request_.mutable_point() = ToMessage(SourcePoint{30, 60});
  EXPECT_EQ(Classify().value().outcome(), v1::OUTCOME_NO_LESION_FOUND);

  cv::Mat framed;
  cv::copyMakeBorder(image_, framed, 0, 0, 50, 0, cv::BORDER_CONSTANT);
  request_.mutable_image()->set_data(EncodePng(framed));
  EXPECT_EQ(Classify().value().reason(), "the point lies outside the scan");
}

TEST_F(GatewayTest, ACallersMaskNeedsNoFolds) {
  SetFold(0, absl::UnavailableError("down"));
  request_.mutable_mask_image()->set_data(EncodePng(MaskOf({kSmall, {5, 5, 2, 2}}) / 255));
  const v1::ClassifyResponse reply = Classify().value();
  ASSERT_EQ(reply.lesions_size(), 2);
  EXPECT_EQ(FromMessage(reply.lesions(0).box()), kSmall);
  EXPECT_NEAR(reply.lesions(0).malignancy_score(), 0.99, 1e-6);
  EXPECT_FALSE(reply.lesions(0).has_fold_agreement());
  EXPECT_EQ(reply.lesions(1).verdict(), v1::VERDICT_NOT_ASSESSED);
  EXPECT_TRUE(reply.provenance().folds_voted().empty());
}

TEST_F(GatewayTest, TheVerdictFollowsTheOperatingPoint) {
  score_ = bundle_.classifier().high_sensitivity_threshold() + 1e-6;
  const v1::ClassifyResponse sensitive = Classify().value();
  EXPECT_EQ(sensitive.operating_point(), v1::OPERATING_POINT_HIGH_SENSITIVITY);
  EXPECT_EQ(sensitive.threshold(), bundle_.classifier().high_sensitivity_threshold());
  EXPECT_EQ(sensitive.lesions(0).verdict(), v1::VERDICT_POSSIBLY_MALIGNANT);
  v1::ClassifyResponse tie = sensitive;
  Conclude({.score_threshold = tie.lesions(0).malignancy_score()}, "", tie);
  EXPECT_EQ(tie.lesions(0).verdict(), v1::VERDICT_POSSIBLY_MALIGNANT);
  request_.set_operating_point(v1::OPERATING_POINT_HIGH_SPECIFICITY);
  EXPECT_EQ(Classify().value().lesions(0).verdict(), v1::VERDICT_POSSIBLY_BENIGN);
}

TEST_F(GatewayTest, TwoViewsGiveOneVerdictOnlyOnOneLesion) {
  *request_.mutable_mask() = EncodeMask(MaskOf({kLarge}));
  *request_.mutable_second_view()->mutable_image() = request_.image();
  const v1::JointVerdict unclear = Classify().value().both_views();
  EXPECT_EQ(unclear.verdict(), v1::VERDICT_NOT_ASSESSED);
  EXPECT_THAT(unclear.reason(), HasSubstr("second view, there are several"));

  next_scores_ = {0.9, 0.5};  // Odds of 9 and 1, so of 3 together.
  *request_.mutable_second_view()->mutable_point() = ToMessage(SourcePoint{350, 220});
  const v1::ClassifyResponse reply = Classify().value();
  EXPECT_NEAR(reply.second_view().lesions(0).malignancy_score(), 0.9, 1e-6);
  EXPECT_NEAR(reply.both_views().malignancy_score(), 0.75, 1e-6);
  EXPECT_EQ(reply.both_views().verdict(), v1::VERDICT_POSSIBLY_MALIGNANT);

  request_.mutable_second_view()->mutable_image()->set_data("text");
  EXPECT_THAT(Classify(), IsInvalid("second_view: image: not an image"));
}

TEST_F(GatewayTest, WhatCannotBeJudgedIsNeverBenign) {
  const auto expect_not_assessed = [&](const std::string& why) {
    const v1::ClassifyResponse reply = Classify().value();
    EXPECT_EQ(reply.outcome(), v1::OUTCOME_NOT_ASSESSED);
    EXPECT_THAT(reply.reason(), HasSubstr(why));
    EXPECT_EQ(DecodeMask(reply.mask()).value().size(), image_.size());
    for (const v1::Lesion& lesion : reply.lesions()) EXPECT_FALSE(lesion.has_malignancy_score());
  };
  score_ = NAN;
  EXPECT_THAT(Classify(), Fails(absl::StatusCode::kInternal, "no score"));
  *request_.mutable_mask() = EncodeMask(MaskOf({}));
  expect_not_assessed("marks nothing");
  *request_.mutable_mask() = EncodeMask(~MaskOf({kLarge}));
  expect_not_assessed("inverted");

  *request_.mutable_mask() = EncodeMask(MaskOf({kLarge}));
  cv::Mat doppler;
  cv::cvtColor(image_, doppler, cv::COLOR_GRAY2BGR);
  cv::circle(doppler, {100, 90}, 9, {230, 40, 0}, cv::FILLED);
  request_.mutable_image()->set_data(EncodePng(doppler));
  expect_not_assessed("Doppler");
  request_.mutable_image()->set_data(EncodePng(MaskOf({})));
  expect_not_assessed("B-mode");
}

TEST_F(GatewayTest, MissingFoldsAreNamedNotIgnored) {
  SetFold(3, absl::UnavailableError("down"));
  SetFold(7, absl::FailedPreconditionError("another bundle"));
  EXPECT_THAT(Classify(), Fails(absl::StatusCode::kUnavailable, "fold 3, fold 7: down"));
}

TEST_F(GatewayTest, AQuorumGivesADegradedOutlineAndNoVerdict) {
  backends_.quorum = 8;
  EXPECT_FALSE(Classify().value().degraded());
  for (const int fold : {3, 7}) SetFold(fold, absl::UnavailableError("down"));
  const v1::ClassifyResponse reply = Classify().value();
  EXPECT_TRUE(reply.degraded());
  EXPECT_THAT(reply.provenance().folds_missing(), ElementsAre(3, 7));
  EXPECT_EQ(reply.provenance().folds_voted_size(), 8);
  EXPECT_EQ(reply.outcome(), v1::OUTCOME_NOT_ASSESSED);
  EXPECT_FALSE(reply.lesions(0).has_malignancy_score());
  EXPECT_GT(Dice(DecodeMask(reply.mask()).value(), MaskOf({kLarge, kSmall})), 0.96);
  for (const int fold : {0, 1, 2, 4, 5, 6}) SetFold(fold, Marking({}));
  EXPECT_EQ(Classify().value().outcome(), v1::OUTCOME_NOT_ASSESSED);

  request_.mutable_vote()->set_require_all(true);
  EXPECT_THAT(Classify(), Fails(absl::StatusCode::kUnavailable, "fold 3, fold 7"));
  request_.clear_vote();
  SetFold(7, absl::ResourceExhaustedError("busy"));
  EXPECT_THAT(Classify(), Fails(absl::StatusCode::kResourceExhausted, "busy"));
  for (const int fold : {7, 9}) SetFold(fold, absl::UnavailableError("down"));
  EXPECT_THAT(Classify(), Fails(absl::StatusCode::kUnavailable, "fold 3, fold 7, fold 9"));
}

TEST_F(GatewayTest, ALateFoldGetsItsPatienceAndNoMore) {
  ManualClock clock;
  backends_.clock = &clock;
  backends_.quorum = 8;
  backends_.fold_patience = absl::Seconds(2);
  std::optional<std::stop_callback<std::function<void()>>> on_cancel;
  backends_.folds[3] = [&](const Call& call, const pb::MarkRequest&) {
    const Promise<pb::MarkResponse> promise;
    on_cancel.emplace(call.cancellation, [promise] { promise.Set(absl::CancelledError()); });
    return promise.future();
  };
  const Gateway gateway(bundle_, backends_, workers_, metrics_);
  Future<v1::ClassifyResponse> reply = gateway.Classify({}, request_);
  EXPECT_EQ(clock.Advance(absl::Milliseconds(1999)), 0);
  EXPECT_EQ(clock.Advance(absl::Milliseconds(1)), 1);
  EXPECT_THAT(std::move(reply).Wait().value().provenance().folds_missing(), ElementsAre(3));
}

TEST_F(GatewayTest, NeitherClearNorBenignSpeaksForAViewThatWasLeftOut) {
  cv::Mat noise(image_.size(), CV_8U);
  cv::RNG(1).fill(noise, cv::RNG::UNIFORM, 0, 256);
  cv::Mat both;
  cv::hconcat(std::vector<cv::Mat>{image_, cv::Mat::zeros(image_.rows, 30, CV_8U), noise}, both);
  request_.mutable_image()->set_data(EncodePng(both));
  for (int fold = 0; fold < 10; ++fold) SetFold(fold, Marking({}));
  const v1::ClassifyResponse reply = Classify().value();
  EXPECT_EQ(reply.scan_areas_size(), 1);
  EXPECT_EQ(reply.outcome(), v1::OUTCOME_NOT_ASSESSED);
  EXPECT_THAT(reply.reason(), HasSubstr("a part of the image"));
  EXPECT_EQ(FromMessage(reply.left_out(0).box()), cv::Rect({image_.cols + 30, 0}, noise.size()));

  for (int fold = 0; fold < 10; ++fold) SetFold(fold, {kLarge});
  EXPECT_EQ(Classify().value().outcome(), v1::OUTCOME_LESIONS_FOUND);
  score_ = 0.001;
  EXPECT_EQ(Classify().value().outcome(), v1::OUTCOME_NOT_ASSESSED);
  *request_.mutable_point() = ToMessage(SourcePoint{100, 90});
  EXPECT_EQ(Classify().value().outcome(), v1::OUTCOME_LESIONS_FOUND);
}

TEST_F(GatewayTest, DescribesAScoredLesion) {
  *request_.mutable_mask() =
      EncodeMask(MaskOf({kLarge, {330, 200, 30, 50}, {400, 20, 9, 1}, {0, 390, 12, 10}}));
  const v1::ClassifyResponse reply = Classify().value();
  EXPECT_EQ(reply.lesions(0).descriptors().orientation(), "parallel");
  EXPECT_EQ(reply.lesions(1).descriptors().orientation(), "not parallel");
  request_.mutable_image()->mutable_spacing()->set_x_mm(0.1);
  request_.mutable_image()->mutable_spacing()->set_y_mm(0.2);
  EXPECT_EQ(Classify().value().lesions(0).descriptors().orientation(), "not parallel");
}

TEST_F(GatewayTest, BadOptionsNameTheCause) {
  const v1::ClassifyRequest good = request_;
  const auto expect_refusal = [&](const std::string& cause) {
    EXPECT_THAT(Classify(), IsInvalid(cause));
    request_ = good;
  };
  for (const double threshold : std::vector<double>{NAN, INFINITY, 0, -1, 1.01}) {
    request_.mutable_vote()->set_threshold(threshold);
    expect_refusal("vote.threshold");
  }
  request_.set_method(v1::METHOD_POINT_NETWORK);
  expect_refusal("needs a point");
  request_.set_method(v1::METHOD_LEVEL_SET);
  expect_refusal("to start from");
  request_.mutable_image()->set_frame(2);
  expect_refusal("no frame 2");
  request_.mutable_vote()->add_folds(10);
  expect_refusal("no fold 10");
  request_.mutable_vote()->mutable_folds()->resize(2, 4);
  expect_refusal("fold 4 is named twice");
  request_.mutable_point()->set_x(NAN);
  expect_refusal("finite");
  request_.mutable_point()->set_x(512);
  expect_refusal("outside the image, which is 512 x 400");
  request_.mutable_point()->set_y(-1);
  expect_refusal("outside the image");
  request_.set_operating_point(v1::OperatingPoint_INT_MAX_SENTINEL_DO_NOT_USE_);
  expect_refusal("operating_point");
  *request_.mutable_mask() = EncodeMask(cv::Mat::ones(10, 20, CV_8U));
  expect_refusal("20 x 10 pixels, but the image is 512 x 400");
  *request_.mutable_mask() = EncodeMask(image_ > 170);
  expect_refusal("separate parts");
  request_.clear_image();
  expect_refusal("empty");
}

}  // namespace
}  // namespace sonofold
