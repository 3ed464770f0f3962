// `sonofold serve`, with the shipped bundle.

#include <csignal>
#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "common/lesion/geometry/region.h"
#include "common/lesion/messages/messages.h"
#include "tests/util/calls.h"

namespace sonofold {
namespace {

class ServeTest : public testing::Test {
 protected:
  Process server_{{"env", "SONOFOLD_LISTEN=127.0.0.1:0", Bin("sonofold"), "serve"}};
  const std::string address_ = server_.Await("ready on ");
};

TEST_F(ServeTest, OutlinesAndScoresPhantoms) {
  std::vector<double> scores;
  for (const bool irregular : {false, true}) {
    const PhantomOptions options{.irregular = irregular};
    v1::ClassifyRequest request = PhantomRequest(options);
    request.set_method(v1::METHOD_VOTE);
    request.mutable_extras()->set_overlay(true);
    request.mutable_extras()->set_vote_map(true);
    const v1::ClassifyResponse reply = Classify(address_, request).Wait().value();
    ASSERT_EQ(reply.lesions_size(), 1);
    const cv::Mat mask = DecodeMask(reply.mask()).value();
    EXPECT_GT(Dice(mask, DrawPhantom(options).mask), 0.85);
    EXPECT_GT(Dice(mask, DecodeImage(reply.pictures().vote_map_png()).value() > 115), 0.99);
    EXPECT_EQ(DecodeImage(reply.pictures().overlay_png()).value().size(), mask.size());
    scores.push_back(reply.lesions(0).malignancy_score());
  }
  EXPECT_LT(scores[0], scores[1]);
}

TEST_F(ServeTest, GrpcurlNeedsOnlyReflection) {
  EXPECT_THAT(RunToEnd({"grpcurl", "-plaintext", address_, "list"}),
              Exits(0, "sonofold.v1.Sonofold"));
  EXPECT_THAT(Health(address_), HasSubstr("\"SERVING\""));
  EXPECT_THAT(RunToEnd({"grpcurl", "-plaintext", address_, "sonofold.v1.Sonofold/GetModelInfo"}),
              Exits(0, "\"fold_count\": 10"));

  const std::string png = PhantomRequest({.size = {256, 200}}).image().data();
  const nlohmann::json request = {{"image", {{"data", absl::Base64Escape(png)}}}};
  const Finished call = RunToEnd({"grpcurl", "-plaintext", "-H", "x-request-id: order-17", "-d",
                                  request.dump(), address_, "sonofold.v1.Sonofold/Segment"});
  ASSERT_THAT(call, Exits(0, "OUTCOME_LESIONS_FOUND"));
  const nlohmann::json reply = nlohmann::json::parse(call.output);
  EXPECT_EQ(reply["provenance"]["request_id"], "order-17");
  EXPECT_EQ(reply["mask"]["width"], 256);
  EXPECT_FALSE(reply["lesions"][0].contains("malignancy_score"));
}

TEST_F(ServeTest, RefusesBadInputCountsItAndLivesOn) {
  v1::ClassifyRequest request = PhantomRequest();
  request.mutable_image()->mutable_data()->resize(5000);
  EXPECT_THAT(Classify(address_, request).Wait(), IsInvalid("the PNG is truncated"));
  for (const int size : {32 << 20, 40 << 20}) {
    request.mutable_image()->mutable_data()->resize(size);
    EXPECT_THAT(Classify(address_, request).Wait(),
                Fails(absl::StatusCode::kResourceExhausted, ""));
  }
  request = PhantomRequest();
  request.mutable_image()->mutable_data()->resize(31 << 20);  // Far over gRPC's default limit.
  EXPECT_THAT(Classify(address_, request).Wait(), IsOk());

  EXPECT_THAT(
      Fetch(server_.Await("metrics at ")),
      AllOf(
          HasSubstr(R"(sonofold_call_seconds_count{code="INVALID_ARGUMENT",method="Classify"} 1)"),
          HasSubstr(R"(sonofold_stage_seconds_bucket{stage="vote",le=)"),
          HasSubstr(R"(sonofold_fold_seconds_bucket{fold="9",le=)")));
}

TEST_F(ServeTest, ADeadAddressDoesNotHideWhatALiveOneSaid) {
  Process gone({Bin("sonofold-aggregator")});
  const std::string dead = gone.Await("ready on ");
  gone.Signal(SIGKILL);
  gone.Wait();
  Endpoint<v1::ClassifyRequest, v1::ClassifyResponse> classify;
  Connect(classify, Remote::Open({address_, dead}).value());
  EXPECT_THAT(classify({}, PhantomRequest()).Wait(), IsOk());
  v1::ClassifyRequest large;
  large.mutable_image()->mutable_data()->resize(32 << 20);
  EXPECT_THAT(classify({}, large).Wait(), Fails(absl::StatusCode::kResourceExhausted, "limit"));
}

TEST_F(ServeTest, ASecondServerCannotShareThePort) {
  EXPECT_THAT(RunToEnd({Bin("sonofold"), "serve", "--listen", address_}), Exits(1, "in use"));
}

TEST(Serve, ADamagedBundleStopsStartUpAndNamesTheFile) {
  const Scratch scratch;
  std::filesystem::copy(ShippedPath("models/default"), scratch / "bundle");
  std::filesystem::resize_file(scratch / "bundle/fold-7.safetensors", 1000);
  const Words flags = {"--bundle", scratch / "bundle", "--listen", "127.0.0.1:0"};
  for (Words command : {Words{Bin("sonofold"), "serve"}, Words{Bin("sonofold-fold"), "--fold=7"}}) {
    command.insert(command.end(), flags.begin(), flags.end());
    EXPECT_THAT(RunToEnd(command), Exits(1, "fold-7.safetensors: damaged"));
  }
}

TEST(Programs, StopIfTheyAreToldToUseAGpuAndFindNone) {
  for (Words command :
       {Words{Bin("sonofold-fold"), "--fold=0"}, Words{Bin("sonofold-classifier")}}) {
    command.insert(command.begin(), {"env", "CUDA_VISIBLE_DEVICES=", "SONOFOLD_DEVICE=cuda"});
    EXPECT_THAT(RunToEnd(command), Exits(1, "no GPU"));
  }
}

TEST(Programs, LoadOnlyTheEnginesTheyNeed) {
  for (const auto& [name, runs_networks] : {std::pair("sonofold", true),
                                            {"sonofold-fold", true},
                                            {"sonofold-classifier", true},
                                            {"sonofold-gateway", false},
                                            {"sonofold-preprocess", false},
                                            {"sonofold-aggregator", false}}) {
    EXPECT_THAT(RunToEnd({"ldd", Bin(name)}).output,
                AllOf(HasSubstr("libgrpc"), testing::Not(HasSubstr("libtorch"))));
    EXPECT_THAT(RunToEnd({"grep", "-q", "MakeInt8Network", Bin(name)}),
                Exits(runs_networks ? 0 : 1, ""))
        << name;
  }
}

}  // namespace
}  // namespace sonofold
