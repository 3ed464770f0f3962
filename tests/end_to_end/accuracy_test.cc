// The shipped bundle on the public data that it never saw, through the API.

#include <nlohmann/json.hpp>

#include "tests/util/process.h"

namespace sonofold {
namespace {

// The measures of each source.
std::map<std::string, nlohmann::json> Evaluate(const Words& environment) {
  const Scratch out;
  Words command = {"env"};
  command.insert(command.end(), environment.begin(), environment.end());
  command.insert(command.end(), {Bin("sonofold"), "evaluate", "--manifest",
                                 RealData("manifest.csv"), "--studies=none", "--out", out / ""});
  EXPECT_THAT(RunToEnd(command), Exits(0, "mean_dice"));
  std::map<std::string, nlohmann::json> sources;
  const nlohmann::json report = nlohmann::json::parse(out.Read("summary.json"));
  for (const nlohmann::json& group : report["groups"]) sources[group["source"]] = group;
  return sources;
}

TEST(Accuracy, Int8KeepsItsAccuracyAndMatchesTheReference) {
  REQUIRE_REAL_DATA();
  auto reference = Evaluate({"SONOFOLD_ENGINE=torch"});
  auto tuned = Evaluate({});
  EXPECT_GE(tuned["busbra"]["mean_dice"], 0.885);
  EXPECT_GE(tuned["busbra"]["auc"], 0.88);
  EXPECT_GE(tuned["breast"]["mean_dice"], 0.76);
  EXPECT_GE(tuned["breast"]["auc"], 0.82);
  EXPECT_GE(tuned["breast"]["sensitivity"], 0.92);
  EXPECT_LE(tuned["uclm"]["normals_marked"], 0.22);
  for (const char* source : {"busbra", "breast", "uclm"}) {
    EXPECT_NEAR(tuned[source]["mean_dice"], reference[source]["mean_dice"], 0.003) << source;
  }
  // Not BUS-UCLM: of its 20 malignant images, one that an engine misses moves the AUC by 0.05.
  for (const char* source : {"busbra", "breast"}) {
    EXPECT_NEAR(tuned[source]["auc"], reference[source]["auc"], 0.005) << source;
    EXPECT_EQ(tuned[source]["not_assessed"], 0) << source;
  }
}

}  // namespace
}  // namespace sonofold
