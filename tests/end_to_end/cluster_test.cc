// The five services as separate processes.

#include <csignal>
#include <opencv2/geometry.hpp>
#include <opencv2/imgproc.hpp>

#include "common/lesion/messages/messages.h"
#include "tests/util/calls.h"

namespace sonofold {
namespace {

// All but the parts that differ from call to call.
std::string Answer(const std::string& address, const v1::ClassifyRequest& request) {
  v1::ClassifyResponse reply = Classify(address, request).Wait().value();
  reply.mutable_provenance()->clear_request_id();
  reply.mutable_provenance()->clear_stage_times();
  EXPECT_GT(reply.lesions_size(), 0);
  return reply.SerializeAsString();
}

TEST(RunCluster, AnswersExactlyAsOneProcessDoes) {
  const Scratch logs;
  Process cluster({"env", "SONOFOLD_LISTEN=127.0.0.1:0", "SONOFOLD_CLUSTER_LOGS=" + logs / "",
                   SONOFOLD_RUN_SCRIPT, "cluster"});
  Process embedded({Bin("sonofold"), "serve", "--listen", "127.0.0.1:0"});
  const std::string many = cluster.Await("The cluster is ready on ");
  const std::string one = embedded.Await("ready on ");
  EXPECT_THAT(cluster.Output(), HasSubstr("Started 14 processes"));

  for (uint32_t seed = 1; seed <= 6; ++seed) {
    // The last frame is over gRPC's default limit on every hop.
    const PhantomOptions options{seed, seed < 6 ? cv::Size(500, 380) : cv::Size(2800, 2100),
                                 seed % 2 == 0};
    v1::ClassifyRequest request = PhantomRequest(options);
    request.mutable_extras()->set_vote_map(true);
    request.mutable_extras()->set_overlay(true);
    if (seed == 3) *request.mutable_mask() = EncodeMask(DrawPhantom(options).mask);
    request.mutable_extras()->set_saliency(seed == 1);
    if (seed == 4 || seed == 5) {
      const cv::Rect box = cv::boundingRect(DrawPhantom(options).mask);
      *request.mutable_point() =
          ToMessage(SourcePoint{box.x + box.width / 2.0, box.y + box.height / 2.0});
      request.set_method(seed == 4 ? v1::METHOD_POINT_NETWORK : v1::METHOD_LEVEL_SET);
    }
    EXPECT_TRUE(Answer(many, request) == Answer(one, request)) << "seed " << seed;
  }
  cluster.Signal(SIGTERM);
  EXPECT_EQ(cluster.Wait(), 0);
  EXPECT_THAT(logs.Read("fold-9.log"), HasSubstr("draining"));
}

TEST(RunDemo, EndsWithThePictureAndALineToTry) {
  const Finished demo = RunToEnd({SONOFOLD_RUN_SCRIPT, "demo"});
  EXPECT_THAT(demo, AllOf(Exits(0, "lesion at"), Exits(0, "possibly"), Exits(0, "grpcurl"),
                          Exits(0, "synthetic-phantom.overlay.png")));
}

v1::ClassifyRequest NeedingAllFolds() {
  v1::ClassifyRequest request = PhantomRequest();
  request.mutable_vote()->set_require_all(true);
  return request;
}

// Started by hand, so that single processes can be stopped or miswired.
class ClusterTest : public testing::Test {
 protected:
  ClusterTest() {
    for (const char* name : {"preprocess", "aggregator", "classifier"}) {
      services_.try_emplace(name, Words{Bin("sonofold-") + name});
    }
    for (int fold = 0; fold < 10; ++fold) {
      services_.try_emplace(absl::StrCat(fold),
                            Words{Bin("sonofold-fold"), absl::StrCat("--fold=", fold)});
    }
    for (auto& [name, process] : services_) addresses_[name] = process.Await("ready on ");
  }

  Process& StartGateway(Words flags = {}) {
    flags.insert(flags.begin(), {Bin("sonofold-gateway"), "--listen=127.0.0.1:0"});
    for (const auto& [name, address] : addresses_) {
      flags.push_back(absl::StrCat(name.size() == 1 ? "--folds=" : "--", name, "=", address));
    }
    return gateway_.emplace(flags);
  }

  // Holds a call in the gateway by stopping fold 4.
  Future<v1::ClassifyResponse> HeldCall(const Call& call = {}) {
    const std::string address = gateway_->Await("ready on ");
    const std::string metrics = gateway_->Await("metrics at ");
    services_.at("4").Signal(SIGSTOP);
    Future<v1::ClassifyResponse> reply = Classify(address, NeedingAllFolds(), call);
    // Warming up made the first two.
    EXPECT_TRUE(Eventually([&] { return Has(metrics, R"(_count{stage="preprocess"} 3)"); }));
    return reply;
  }

  static bool Has(const std::string& url, const std::string& text) {
    return Fetch(url).contains(text);
  }

  std::map<std::string, Process> services_;
  std::map<std::string, std::string> addresses_;
  std::optional<Process> gateway_;
};

TEST_F(ClusterTest, DrainsOnSigtermAndRefusesWhatItHasNoRoomFor) {
  Process& gateway = StartGateway({"--max-calls=1", "--drain-delay-seconds=3"});
  const std::string address = gateway.Await("ready on ");
  Future<v1::ClassifyResponse> held = HeldCall();
  EXPECT_THAT(Classify(address, PhantomRequest()).Wait(),
              Fails(absl::StatusCode::kResourceExhausted, "busy"));
  gateway.Signal(SIGTERM);
  gateway.Await("draining");
  EXPECT_THAT(Health(address), HasSubstr("NOT_SERVING"));
  EXPECT_TRUE(Eventually([&] { return !Health(address).contains("SERVING"); }));
  services_.at("4").Signal(SIGCONT);
  EXPECT_EQ(std::move(held).Wait().value().lesions_size(), 1);
  EXPECT_EQ(gateway.Wait(), 0);
}

// The gateway finishes a call only when its calls to the folds have ended, and fold 4 is stopped.
TEST_F(ClusterTest, PassesOnCancellationAndDeadlines) {
  Process& gateway = StartGateway();
  const std::stop_source caller;
  Future<v1::ClassifyResponse> held = HeldCall({.cancellation = caller.get_token()});
  caller.request_stop();
  EXPECT_THAT(std::move(held).Wait(), Fails(absl::StatusCode::kCancelled, ""));
  EXPECT_TRUE(Eventually([&] { return Has(gateway.Await("metrics at "), "CANCELLED"); }));

  const Call hurried{.request_id = "hurried", .deadline = absl::Now() + absl::Seconds(1)};
  EXPECT_THAT(Classify(gateway.Await("ready on "), NeedingAllFolds(), hurried).Wait(),
              Fails(absl::StatusCode::kDeadlineExceeded, ""));
  EXPECT_THAT(gateway.Await(R"("request_id":"hurried")"),
              testing::ContainsRegex("DEADLINE|CANCELLED"));
}

TEST_F(ClusterTest, NamesWhatIsDown) {
  const std::string address = StartGateway().Await("ready on ");
  for (const auto& [name, words] : {std::pair("classifier", "classifier: "), {"6", "fold 6"}}) {
    services_.at(name).Signal(SIGKILL);
    services_.at(name).Wait();
    EXPECT_THAT(Classify(address, NeedingAllFolds()).Wait(),
                Fails(absl::StatusCode::kUnavailable, words));
  }
}

TEST_F(ClusterTest, IsNotReadyWithAFoldWiredToTheWrongReplica) {
  addresses_["2"] = addresses_["1"];
  Process& gateway = StartGateway();
  EXPECT_EQ(gateway.Await("not ready yet: "), "no answer from fold 2: this replica serves fold 1");
  const std::string listening = gateway.Await("listening on ");
  EXPECT_THAT(Health(listening.substr(0, listening.find(','))), HasSubstr("NOT_SERVING"));
}

}  // namespace
}  // namespace sonofold
